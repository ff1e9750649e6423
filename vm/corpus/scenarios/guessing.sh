# shellcheck shell=bash disable=SC2046,SC2086 # choices expand to several options
# Password guessing. The right password is in no list.

# Writes the files `users` and `passwords`: one account and many passwords, or the reverse.
word_lists() {
    local accounts=1 words=$1
    [[ $KIND != redis ]] && chance 30 && accounts=12 words=$(($1 / 12))
    printf '%s\n' "$LAB_USER" admin root test guest oracle ubuntu pi user ftp support postgres |
        head -n $accounts >users
    fold -w 14 dice | awk -v count="$words" 'NR <= count {
        print substr("p" $0, 1, 4 + substr($0, 1, 1)) }' >passwords
}

# Each SSH or TLS connection costs a key exchange, so those lists are shorter.
prepare_guessing() {
    serve "$1"
    case $1 in
    ssh | smb) word_lists 96 ;;
    *s) word_lists 180 ;;
    *) word_lists 400 ;;
    esac
}

# hydra_guess SERVICE [MODULE [MODULE_OPTIONS]]
hydra_guess() {
    local pace
    prepare_guessing "$1"
    pace=$(pick '-t 1' '-t 2' '-t 4' '-t 4' '-t 8' '-t 16' '-t 16' '-t 1 -c 1')
    act hydra -I $SIX $pace $([[ $1 == redis ]] || echo -L users) -P passwords -s "$PORT" \
        "$TARGET" "${2:-$1}" "${@:3}"
}

medusa_guess() {
    prepare_guessing "$1"
    act medusa -b -v 3 -h "$TARGET" -n "$PORT" -U users -P passwords -t "$(pick 1 1 2 4 10)" \
        $([[ $1 == @(https|imaps|pop3s) ]] && echo -s) -M "${2:-$1}" "${@:3}"
}

ncrack_guess() {
    prepare_guessing "$1"
    act ncrack $SIX -U users -P passwords \
        -g "$(pick CL=1 CL=3 CL=8 cl=10,CL=20 CL=2,at=1 CL=1,cd=1s)${2:+,$2}" "$1://$URL_HOST:$PORT"
}

# patator_guess SERVICE MODULE
patator_guess() {
    prepare_guessing "$1"
    act /usr/bin/python3 /usr/bin/patator "$2" host="$TARGET" port="$PORT" user=FILE0 0=users \
        password=FILE1 1=passwords persistent="$(pick 1 1 0)" -t "$(pick 1 3 5)" \
        --rate-limit "$(pick 0 0 1)"
}

# nmap_guess SERVICE SCRIPT [ARGUMENTS]. The scan before the script is one probe of the same port.
nmap_guess() {
    prepare_guessing "$1"
    act nmap -n -Pn -sT $SIX -p "$PORT" --script "+$2" --script-args \
        "userdb=users,passdb=passwords,brute.threads=$(pick 1 3 10)${3:+,$3}" "$TARGET"
}

wrong_password() {
    echo "p$(around 100 99999999)"
}

# One attempt with the service's ordinary client, as in a home-made script.
guess_once() {
    case $1 in
    ssh) act sshpass -p "$(wrong_password)" ssh "${LAB_SSH_OPTIONS[@]}" -p "$PORT" \
        "$LAB_USER@$TARGET" true ;;
    smb) act smbclient -s smb.conf -U "$LAB_USER%$(wrong_password)" -I "$TARGET" //server/share ;;
    mqtt) act mosquitto_pub -h "$TARGET" -p "$PORT" -u "$LAB_USER" -P "$(wrong_password)" -t a -n ;;
    http*) act curl -sk -o /dev/null -d "user=$LAB_USER&pass=$(wrong_password)" "$URL/login" ;;
    *) act curl -sk -u "$LAB_USER:$(wrong_password)" "$1://$URL_HOST:$PORT/" ;;
    esac
}

script_guess() {
    local gap
    serve "$1"
    gap=$(pick 0 0 100 500 1500)
    together "$(pick 1 1 2)" repeat 30 "$gap" $((gap * 5 / 4)) guess_once "$1"
}

# Many guesses on each kept-alive connection.
curl_keepalive_guess() {
    serve "$1"
    together "$(pick 1 1 4)" act curl -sk -o /dev/null --http1.1 --rate "$(pick 3 10 50 1000)/s" \
        -u "$LAB_USER:$(wrong_password)" "$URL/$(pick private/ login)?pass=[1-400]" >/dev/null
}

# A failed login of a protocol whose server the lab lacks, or by a bot with its own SSH library.
failed_login() {
    local wait hello
    wait=w$(pick 0-3 5-40 80-300 1000-1100 1800-2400)
    hello=">$(between 180 520) <$(between 900 3500) >$(between 90 330) <51"
    case $1 in
    rdp) echo "tcp:3389 >42-51 <19 $hello >85-140 <250-330 >500-700 $wait <45 reset" ;;
    vnc) echo "tcp:5900 <12 >12 <2 >1 <16 >16 $wait <30 hangup" ;;
    mysql) echo "tcp:3306 <78 >80-190 $(pick '' '<48 >24') $wait <72-84 hangup" ;;
    postgres) echo "tcp:5432 >8 <1 >38-46 <24 >55 <93 >109 $wait <100-108 hangup" ;;
    mssql) echo "tcp:1433 >52 <37 >170-240 $wait <110-126 hangup" ;;
    smtp) echo "tcp:$(pick 25 587) <40 >14-24 <160 ( >12 <18 >10-34 <18 >10-22 $wait <64 )$(
        pick 1 1 3 10) >6 <15 hangup" ;;
    ldap) echo "tcp:389 >50-75 $wait <$(pick 14 110) >7" ;;
    telnet) echo "tcp:23 <12 >12 <20-60 ( >6-9 <6-9 <10 >5-14 <2 $wait <26 )$(pick 1 3) hangup" ;;
    wordpress) echo "tcp:443 $hello ( >420-460 w150-400 <$(around 600 7000) )$(pick 1 1 2 50)" ;;
    mqtt) echo "tcp:$(pick 1883 1883 8883) >$(pick 22-34 40-60) <4 $(pick hangup hangup '')" ;;
    basic) echo "tcp:$(pick 80 8080) >$(pick 140-160 250-270) $wait <$(between 200 900) hangup" ;;
    smb) echo "tcp:445 >$(between 60 240) <$(between 90 270) >$(between 100 190) <$(between 200 360)
        >$(pick 300-330 500-530) $wait <$(pick 39 77)" ;;
    pop3) echo "tcp:$(pick 110 21 143) $(pick '' "$hello") <$(between 20 160)
        ( >10-18 <$(between 5 34) >11-22 w$(pick 1000-1100 2000-4000) <$(between 22 60) )$(pick 1 1 3)
        $(pick hangup '>6 <14' '')" ;;
    sip) echo "udp:5060 ( >380-420 <480-500 >560-610 $wait <420-440 )$(pick 1 200)" ;;
    ssh) echo "tcp:22 >$(between 12 40) <$(between 21 41) >$(between 150 1400) <$(pick 784 1080)
        >$(pick 48 144 272) <$(pick 280 500 720 1100) >16 >52 <52
        ( >$(pick 84 84-100 148) $wait <$(pick 52 68 84) )$(pick 1 1 1 3 6)
        $(pick '>52' '' reset)" ;;
    esac
}

modelled_guess() {
    local gap
    gap=$(pick 0 0 50 400 1500)
    talk sessions=300 parallel="$(pick 1 1 2 4 8 16)" ramp=0-200 gap="$gap-$((gap * 3 / 2))" \
        "$(failed_login "$1")"
}

# Guess after guess on each of a few connections, where the server lets them go on.
persistent_guess() {
    local wait size refusal hello try
    wait=w$(pick 0-3 5-40 80-300 1000-1100 2000-3200) size=$(around 100 600)
    refusal=$(around 150 1400) hello="tcp:443 >517 <$(between 900 3500) >80 <51"
    case $1 in
    web) try="$(pick tcp:80 "$hello") ( >$size-$((size + 10)) $wait <$refusal" ;;
    ftp) try="tcp:21 <$(between 20 90) ( >10-16 <$(between 30 40) >10-20 $wait <$(between 20 40)" ;;
    imap) try="$(pick tcp:143 "$hello") <120 ( >22-40 $wait <$(pick 52 52-53 74-75)" ;;
    smtp) try="tcp:25 <40 >14 <160 ( >12 <18 >10-34 <18 >10-22 $wait <$(between 35 70)" ;;
    smb) try="tcp:445 >110 <206 ( >166 <$(between 200 360) >400-430 $wait <77" ;;
    esac
    talk sessions=60 parallel="$(pick 1 1 2 4 10)" ramp=0-300 gap=0-20 \
        "$try w$(pick 0 0 0-50 300-500) )$(pick 10 20 100 1000)"
}

# A few bots share the list, or one bot tries a few passwords on host after host.
spread_guess() {
    talk $(pick "from=$(crowd "$(between 3 12)")" "to=$LIVE+$(around 4 60)") sessions=400 \
        parallel="$(around 3 30)" ramp=0-2000 gap="$(pick 0 100-900)" \
        "$(failed_login "$(pick ssh ssh telnet rdp wordpress)")"
}

# One guess every few seconds, to stay under a log watcher's limit.
patient_guess() {
    talk sessions=40 gap="$(pick 3000-4000 6000-7000 2000~12000)" "$(failed_login "$1")"
}

FORM='/login:user=^USER^&pass=^PASS^:failed'
scenario bruteforce ssh hydra 8 4,6 35 hydra_guess ssh
scenario bruteforce ftp hydra 5 4,6 30 hydra_guess ftp
scenario bruteforce telnet hydra 4 4 35 hydra_guess telnet
scenario bruteforce http-basic hydra 4 4,6 25 hydra_guess http http-get /private/
scenario bruteforce https-basic hydra 2 4,6 25 hydra_guess https https-get /private/
scenario bruteforce http-form hydra 4 4 25 hydra_guess http http-post-form "$FORM"
scenario bruteforce https-form hydra 2 4 25 hydra_guess https https-post-form "$FORM"
scenario bruteforce smb hydra 3 4 25 hydra_guess smb
scenario bruteforce imap hydra 2 4,6 30 hydra_guess imap
scenario bruteforce pop3 hydra 2 4,6 30 hydra_guess pop3
scenario bruteforce imaps hydra 2 4,6 30 hydra_guess imaps
scenario bruteforce redis hydra 2 4,6 20 hydra_guess redis
scenario bruteforce ssh medusa 5 4 40 medusa_guess ssh
scenario bruteforce ftp medusa 4 4 30 medusa_guess ftp
scenario bruteforce http-basic medusa 3 4 25 medusa_guess http http -m DIR:private/
scenario bruteforce smb medusa 3 4 25 medusa_guess smb smbnt
scenario bruteforce pop3 medusa 2 4 30 medusa_guess pop3
scenario bruteforce ssh ncrack 4 4 35 ncrack_guess ssh
scenario bruteforce ftp ncrack 3 4 30 ncrack_guess ftp
scenario bruteforce telnet ncrack 3 4 35 ncrack_guess telnet
scenario bruteforce http-basic ncrack 3 4 25 ncrack_guess http path=/private/
scenario bruteforce mqtt ncrack 4 4 25 ncrack_guess mqtt
scenario bruteforce smb ncrack 2 4 25 ncrack_guess smb
scenario bruteforce ssh patator 4 4 35 patator_guess ssh ssh_login
scenario bruteforce ftp patator 3 4,6 30 patator_guess ftp ftp_login
scenario bruteforce ssh nmap 2 4,6 35 nmap_guess ssh ssh-brute
scenario bruteforce ftp nmap 2 4,6 30 nmap_guess ftp ftp-brute
scenario bruteforce telnet nmap 2 4,6 35 nmap_guess telnet telnet-brute
scenario bruteforce http-basic nmap 2 4,6 25 nmap_guess http http-brute http-brute.path=/private/
scenario bruteforce ssh openssh 4 4,6 45 script_guess ssh
scenario bruteforce smb smbclient 2 4,6 30 script_guess smb
scenario bruteforce mqtt mosquitto 4 4,6 30 script_guess mqtt
scenario bruteforce ftp curl 2 4,6 35 script_guess ftp
scenario bruteforce pop3s curl 2 4,6 35 script_guess pop3s
scenario bruteforce http-keepalive curl 3 4,6 25 curl_keepalive_guess http
for protocol in rdp vnc mysql postgres mssql smtp ldap telnet wordpress sip; do
    scenario bruteforce $protocol talk 3 4,6 30 modelled_guess $protocol
done
for protocol in mqtt basic smb pop3; do
    scenario bruteforce $protocol talk 4 4,6 50 modelled_guess $protocol
done
for protocol in web ftp imap smtp smb; do
    scenario bruteforce persistent-$protocol talk 4 4,6 60 persistent_guess $protocol
done
scenario bruteforce ssh talk 8 4,6 40 modelled_guess ssh
scenario bruteforce spread-guessing talk 6 4,6 25 spread_guess
scenario bruteforce slow-ssh talk 8 4,6 110 patient_guess ssh
scenario bruteforce slow-smtp talk 2 4,6 110 patient_guess smtp
