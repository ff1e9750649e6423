# shellcheck shell=bash disable=SC2046,SC2086 # choices expand to several options
# The benign twins of password guessing: people and scripts that log in, often and alike.

# ssh_as TOOL ARGUMENT...: ssh, scp or sftp, with a key if the scenario made one.
ssh_as() {
    local login=(sshpass -p "$LAB_PASSWORD" "$1")
    [[ -f user.key ]] && login=("$1" -i user.key)
    must act "${login[@]}" "${LAB_SSH_OPTIONS[@]}" -o "Port=$PORT" -o "User=$LAB_USER" "${@:2}"
}

serve_ssh_user() {
    serve ssh
    chance 30 && return
    ssh-keygen -q -N '' -f user.key -t $(pick ed25519 ecdsa 'rsa -b 2048')
    install -D -o 4000 user.key.pub home/.ssh/authorized_keys
}

ssh_task() {
    case $1 in
    check) ssh_as ssh "$TARGET" uptime ;;
    command) ssh_as ssh "$TARGET" "sleep 0.$(between 0 6); seq $(around 1 4000)" ;;
    module) head -c "$(around 3000 60000)" dice | ssh_as ssh "$TARGET" 'wc; sleep 0.2; id' ;;
    copy) head -c "$(around 100 60000)" dice >file && ssh_as scp -O file "$URL_HOST:file" ;;
    any) ssh_task "$(pick check command command module copy)" ;;
    esac >/dev/null
}

scripted_ssh() {
    local gap
    serve_ssh_user
    gap=$(pick 0 0 200 1000 3000)
    together "$(pick 1 1 1 3)" repeat "$(between 10 22)" "$gap" $((gap * 5 / 4)) ssh_task "$1"
}

keystroke() {
    printf '%s' "$1"
}

typed_command() {
    repeat "$(between 3 14)" 60 300 keystroke ' '
    echo "seq $(around 1 900)"
}

typing() {
    repeat "$1" 300 4000 typed_command
    echo exit
}

interactive_ssh() {
    serve_ssh_user
    typing 12 | ssh_as ssh -tt "$TARGET" >/dev/null
}

idle_ssh() {
    serve_ssh_user
    together "$(pick 1 3 6)" ssh_as ssh -o "ServerAliveInterval=$(pick 5 15)" "$TARGET" sleep 100
}

ssh_backup() {
    serve_ssh_user
    mkdir files && head -c 6000000 /dev/urandom | split -b "$(around 4000 2000000)" - files/
    [[ -f user.key ]] || { ssh_as scp -Or files "$URL_HOST:" && return; }
    must act rsync -a -e "ssh ${LAB_SSH_OPTIONS[*]} -i user.key -p $PORT" \
        files "$LAB_USER@$URL_HOST:"
}

# login_once SERVICE: logs in with the right password and does a little work.
login_once() {
    local account=$LAB_USER:$LAB_PASSWORD
    case $1 in
    ssh) ssh_task command ;;
    ftp) must act curl -sS -u "$account" $(pick '' '' '-T users') \
        "ftp://$URL_HOST:$PORT/$(pick '' file)" ;;
    imap*) must act curl -sSk -u "$account" \
        "$1://$URL_HOST:$PORT/$(pick '' 'INBOX?NEW' "INBOX;UID=$(between 1 3)")" ;;
    pop3*) must act curl -sSk -u "$account" "$1://$URL_HOST:$PORT/$(pick '' '' '' 1 2)" ;;
    http*) must act curl -fsSk --anyauth -u "$account" "$URL/private/" "$URL/page" ;;
    smb) must act smbclient -s smb.conf -U "${account/:/%}" -I "$TARGET" //server/share \
        -c "$(pick ls 'ls; get file' 'put dice')" ;;
    mqtt) must act mosquitto_pub -h "$TARGET" -p "$PORT" -u "$LAB_USER" -P "$LAB_PASSWORD" \
        -t sensors/1 -q "${QOS:=$(pick 0 1 2)}" -m "$(head -c "$(between 4 120)" dice)" ;;
    redis) must act redis-cli -h "$TARGET" --no-auth-warning -a "$LAB_PASSWORD" \
        $(pick ping info 'incr visits' 'get visits') ;;
    telnet) { sleep 2 && echo "$LAB_USER" && sleep 1 && echo "$LAB_PASSWORD" && sleep 1 &&
        typing "$(between 1 5)"; } | act busybox telnet "$TARGET" "$PORT" ;;
    esac >/dev/null
}

regular_logins() {
    local gap
    serve "$1"
    head -c "$(around 100 60000)" dice >users
    gap=$(pick 100 500 1500 3000)
    repeat "$(between 10 25)" "$gap" $((gap * 5 / 4)) login_once "$1"
}

mistyped_password() {
    serve "$1"
    echo notes >users
    repeat "$(pick 1 2 2 3 4)" 2000 5000 guess_once "$1"
    sleep "$(between 2 4)"
    repeat "$(between 1 3)" 500 3000 login_once "$1"
}

mqtt_devices() {
    local account=(-h "$TARGET" -u "$LAB_USER" -P "$LAB_PASSWORD" -t sensors/1 -k 5)
    serve mqtt
    together "$(between 1 12)" act mosquitto_sub "${account[@]}" -p "$PORT" -W 30 >/dev/null &
    must act mosquitto_pub "${account[@]}" -p "$PORT" -q "$(pick 0 1)" -m 21.5 --repeat 300 \
        --repeat-delay "$(pick 0.1 1 3)"
}

ftp_mirror() {
    serve ftp
    head -c 1500000 /dev/zero | split -b "$(around 8000 100000)" - home/part-
    must act lftp -u "$LAB_USER,$LAB_PASSWORD" -p "$PORT" \
        -e "mirror --parallel=$(pick 1 2 5) . copy; quit" "$URL_HOST"
}

# Monitoring plugins and load balancers: a short, identical connection every few seconds.
health_checks() {
    local service gap plugins=/usr/lib/nagios/plugins check
    service=$(pick http http https ssh ftp imap redis)
    serve "$service"
    case $service in
    http) check=("$plugins/check_http" -u "$(pick /health /page)") ;;
    https) check=("$plugins/check_http" -S -u /health) ;;
    ssh | ftp | imap) check=("$plugins/check_$service") ;;
    redis) check=("$plugins/check_tcp") ;;
    esac
    gap=$(pick 1000 2000 2000 5000)
    repeat 40 "$gap" "$gap" must act "${check[@]}" -H "$TARGET" -p "$PORT"
}

# Short sessions that succeed, in the protocols that guessing.sh models.
successful_login() {
    local hello
    hello=">$(between 180 520) <$(between 900 3500) >$(between 90 330) <51"
    case $1 in
    mysql) echo 'tcp:3306 <78 >110-190 <11 ( >30~600 w0-8 <11~9000 )1~30 >5' ;;
    postgres) echo 'tcp:5432 >8 <1 >60 <24 >55 <93 >109 <480 ( >30~600 w0-8 <60~9000 )1~20 >5' ;;
    ldap) echo 'tcp:389 >50-75 <14 ( >80-220 <60~2500 )1-3 >7' ;;
    smtp) echo "tcp:$(pick 25 587) <40 >14-24 <160 $(pick '' ">10 <30 $hello")
        >30-60 <14 >30-60 <14 >6 <37 >900~200000 w20-400 <45 >6 <15 hangup" ;;
    rdp) echo "tcp:3389 >47 <19 $hello >100 <300 >650 <90 ( >60~500 <60~900 )12
        ( ( }40-110 w10-200 )1-8 <100~30000 w20~1500 )200" ;;
    vnc) echo 'tcp:5900 <12 >12 <2 >1 <16 w2000 >16 <4 >1 <50 ( >10 w20~800 <30~40000 }6 )300' ;;
    sip) echo 'udp:5060 >520-560 <480-500 >760-800 <500-560 ( w3000-6000 >400-460 <380-420 )5' ;;
    esac
}

application_logins() {
    local gap parallel
    gap=$(pick 5~300 20~2000 500~4000) parallel=$(pick 1 2 6)
    talk sessions=250 parallel="$parallel" ramp=0-2000 gap="$gap" "$(successful_login "$1")"
}

# Sensors and scripts: the same small exchange, on a new connection each time.
device_reports() {
    local size gap report
    size=$(around 20 500) gap=$(pick 100 300 1000 1000 2000 4000)
    report=$size-$((size + $(pick 0 3 40 120)))
    talk sessions=150 gap="$gap-$((gap * $(pick 100 105 150) / 100))" "$(pick \
        "tcp:1883 >$(between 20 70) <4 >$report $(pick '' '<4' '<4 >4 <4') >2 $(pick '' hangup)" \
        "tcp:1883 >$(between 20 70) <4 >$report $(pick '' '<4' '<4 >4 <4') >2" \
        "tcp:80 >$((size + 120))-$((size + 124)) w1-30 <$(pick 17 150 300) $(pick '' '<500-510') hangup" \
        "tcp:6379 >$(between 25 50) <5 >$report <$(pick 5 7 9-300)" "tcp:2003 }$report")"
}

# Replies that take seconds, or repeat, and refuse nothing.
patient_client() {
    local size hello
    size=$(around 30 1200) hello='tcp:443 >517 <3900 >80 <51'
    talk sessions=60 parallel="$(pick 1 1 2 5)" ramp=0-3000 gap=10~3000 "$(case $1 in
        poll) echo "$hello ( >$((size + 200)) w$(pick 2000 5000 500~9000) <$(
            pick "$size" "$size~4000") )$(pick 1 100)" ;;
        query) echo 'tcp:5432 >60 <24 >109 <480 ( >30~600 w5~4000 <60~9000 )1~20 >5' ;;
        heartbeat) echo "$(pick "$hello" tcp:5672) >100-300 <100-900
            ( w$(pick 200 1000 3000) >$(around 2 200) <$(around 2 300) )200" ;;
        upload) echo "$hello ( >$size~$((size * 8)) w1~200 <$(around 20 400) w5~1500 )200" ;;
        mail) echo "$hello <120 >40 w20-900 <300 ( >14-60 w1~900 <40~9000 )3~20 >16 <60" ;;
        esac)"
}

# One command after another on one connection, and each gets the same few replies.
bulk_commands() {
    local wait
    wait=w$(pick 0-3 0-30 5~1500)
    talk sessions=12 parallel="$(pick 1 1 2 5)" ramp=0-2000 gap=100~3000 "$(case $1 in
        ftp) echo "tcp:21 <20 >10 <34 >16 <23 >6 <9 ( >6 <48-51 >14-40 <66-72 $wait <24 )20~150 >6 <14" ;;
        smtp) echo "tcp:25 <40 >14 <160 >30-60 <14 ( >25-50 $wait <14 )5~80 >6 <37 >900~20000 <45" ;;
        smb) echo "tcp:445 >110 <206 >166 <300 >500 <105 >130 <84
            ( >250-330 <244 >$(pick 117 200~5000) $wait <$(pick 84 200~5000) >92 <128 )20~150" ;;
        cache) echo "tcp:6379 >30 <5 ( >30~$(pick 60 900) <$(pick 5 4-7) $wait )50~900" ;;
        esac)"
}

# A person gets a password wrong a few times, and then gets in or gives up.
modelled_mistake() {
    local wait login
    wait=w$(pick 5-40 1000-1100 1800-3000)
    login="tcp:22 >41 <41 >1504 <1080 >48 <$(pick 500 720) >16 >44 <44 >68 <52"
    case $1 in
    ssh) talk sessions="$(pick 1 1 2)" gap=1000-4000 \
        "$login ( w2000-5000 >148 $wait <52 )$(pick 1 2 3)"
        talk sessions=1 "$login ( w2000-5000 >148 $wait <52 )$(pick 1 2) w3000 >148 <28 >112 <628
            >460 <900 ( w80-600 >36 <36 )5~60" ;;
    *) talk sessions="$(pick 2 3 4)" gap=3000-8000 "$(failed_login "$1")" ;;
    esac
}

# Configuration management: the same short SSH session on many hosts, task after task.
fleet_ssh() {
    talk to="$LIVE+$(around 4 60)" sessions=200 parallel="$(pick 5 5 20)" ramp=0-100 gap=5~400 \
        "tcp:22 >41 <41 >1504 <1080 >48 <500 >16 >44 <44 >68 <52 >140 <100 >228 w5-30 <28 >112
        w20-300 <628 <44 >130-600 <108 $(pick '' '>20000~130000') w20~1500 <100~3000 <176 >36 >60"
}

# Controllers poll their devices with a few bytes, on one connection or on a new one each time.
industrial_polling() {
    talk to="$LIVE+$(around 1 12)" sessions=400 parallel="$(around 1 12)" ramp=0-1000 gap=500-1000 \
        "$(pick 'tcp:502 ( >12 w1-20 <11-29 w200 )300' 'tcp:502 >12 w1-20 <11-29' \
            'tcp:102 >22 <22 >25 <27 ( >31 <26-60 w100 )300' 'udp:47808 ( >17 <23 w300 )60' \
            'udp:5683 >20-40 <10-160' 'tcp:2404 >6 <6 ( w300-2000 <16-200 >6 )30')"
}

for task in check command module copy any; do
    scenario benign "scripted-ssh-$task" openssh 3 4,6 35 scripted_ssh $task
done
scenario benign interactive-ssh openssh 3 4,6 40 interactive_ssh
scenario benign device-reports talk 16 4,6 40 device_reports
for habit in poll query heartbeat upload mail; do
    scenario benign "patient-$habit" talk 4 4,6 50 patient_client $habit
done
for protocol in ssh rdp postgres smb; do
    scenario benign "mistyped-$protocol" talk 3 4,6 60 modelled_mistake $protocol
done
for protocol in ftp smtp smb cache; do
    scenario benign "bulk-$protocol" talk 4 4,6 25 bulk_commands $protocol
done
scenario benign fleet-ssh talk 8 4,6 20 fleet_ssh
scenario benign industrial-polling talk 6 4,6 25 industrial_polling
scenario benign idle-ssh openssh 3 4,6 110 idle_ssh
scenario benign backup rsync 4 4,6 20 ssh_backup
scenario benign mistyped-ssh openssh 5 4,6 45 mistyped_password ssh
scenario benign mistyped-smb smbclient 2 4,6 35 mistyped_password smb
for service in ftp imaps https; do
    scenario benign "mistyped-$service" curl 2 4,6 40 mistyped_password $service
done
for service in ftp imap imaps pop3 pop3s http https; do
    scenario benign "regular-$service" curl 3 4,6 30 regular_logins $service
done
scenario benign regular-smb smbclient 3 4,6 30 regular_logins smb
scenario benign regular-mqtt mosquitto 4 4,6 30 regular_logins mqtt
scenario benign regular-redis redis 2 4,6 30 regular_logins redis
scenario benign regular-telnet busybox 3 4,6 45 regular_logins telnet
scenario benign mqtt-devices mosquitto 3 4,6 30 mqtt_devices
scenario benign ftp-mirror lftp 3 4,6 25 ftp_mirror
scenario benign health-check monitoring-plugins 10 4,6 45 health_checks
for protocol in mysql postgres ldap smtp rdp vnc sip; do
    scenario benign "$protocol-client" talk 3 4,6 25 application_logins $protocol
done
