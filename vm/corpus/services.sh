# shellcheck shell=bash disable=SC2034 # the settings are for the scenarios
# Real services on the lab's server, each with seeded settings. serve_NAME sets PORT. Those with a
# login take $LAB_USER and $LAB_PASSWORD, so that guessers and real users meet the same servers.

certificate() {
    local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256)
    [[ -f cert.pem ]] && return
    chance 40 && key=(-newkey rsa:2048)
    # The comment brings the certificate to the size of a real chain.
    openssl req -x509 "${key[@]}" -nodes -subj /CN=lab -keyout key.pem -out cert.pem \
        -addext "nsComment=$(head -c "$(between 10 3500)" dice)" 2>/dev/null
    chmod 644 key.pem
}

serve_ssh() {
    PORT=$(pick 22 22 22 2222 22022)
    # ncrack and Dropbear have no cipher in common.
    if chance 25 && [[ $TOOL != ncrack ]]; then
        lab_account
        dropbearkey -t "$(pick ed25519 ecdsa)" -f dropbear.key >/dev/null 2>&1
        lab_serve server ssh "$PORT" dropbear -FE -r dropbear.key -p "$PORT" -T "$(pick 3 10)"
        return
    fi
    # With PAM, a wrong password costs about two seconds.
    ssh-keygen -q -t rsa -b 2048 -N '' -f rsa.key
    lab_sshd "$PORT" -h "$LAB_DIR/rsa.key" -o "UsePAM=$(pick yes no)" \
        -o "MaxAuthTries=$(pick 3 4 6 6 6)" -o "MaxStartups=$(pick 10:30:100 100)" \
        -o KexAlgorithms=-sntrup* -o KbdInteractiveAuthentication=no
}

serve_ftp() {
    PORT=$(pick 21 21 2121)
    lab_account
    head -c "$(around 200 400000)" /dev/zero >home/file
    chown 4000 home/file
    lab_run server mkdir -p /run/vsftpd/empty
    # Debian's PAM stack delays a failure; this one leaves that to the server.
    mkdir pam && printf '%s required pam_unix.so nodelay\n' auth account >pam/vsftpd
    lab_run server mount --bind pam /etc/pam.d
    printf '%s\n' "$(by_version listen listen_ipv6)=YES" "listen_port=$PORT" local_enable=YES \
        anonymous_enable=NO write_enable=YES seccomp_sandbox=NO isolate=NO isolate_network=NO \
        "delay_failed_login=$(pick 0 0 1 3)" "max_login_fails=$(pick 1 3 3 5 100)" max_per_ip=0 \
        "ftpd_banner=$(head -c "$(around 10 200)" dice)" >vsftpd.conf
    lab_serve server ftp "$PORT" vsftpd "$LAB_DIR/vsftpd.conf"
}

serve_telnet() {
    PORT=$(pick 23 23 2323)
    lab_account
    sed -E "s/^(auth.*pam_faildelay.so).*/\1 delay=$(pick 0 1000000 3000000)/" /etc/pam.d/login \
        >pam-login
    lab_run server mount --bind pam-login /etc/pam.d/login
    lab_serve server telnet "$PORT" socat "TCP6-LISTEN:$PORT,fork,backlog=64" \
        EXEC:/usr/sbin/telnetd,nofork
}

# A page, a login form, an API, and a folder behind Basic authentication. Sets URL.
serve_http() {
    local scheme=${1:-http} options='' tls=''
    PORT=$(pick 80 80 8080 8000)
    if [[ $scheme == https ]]; then
        PORT=$(pick 443 443 8443) options='ssl http2'
        certificate
        tls="ssl_certificate $LAB_DIR/cert.pem; ssl_certificate_key $LAB_DIR/key.pem;
            ssl_protocols $(pick TLSv1.2 'TLSv1.2 TLSv1.3');"
    fi
    URL=$scheme://$URL_HOST:$PORT
    mkdir -p www/private
    echo "$LAB_USER:{PLAIN}$LAB_PASSWORD" >htpasswd
    { echo '<form action="/login" method="post"><input name="user"><input name="pass"' \
        'type="password"></form>Login failed' && head -c "$(around 100 12000)" dice; } >www/login
    head -c "$(around 300 40000)" dice | tee www/private/index.html >www/page
    lab_web "$PORT" "$tls keepalive_timeout $(pick 0 5 15 75 75); default_type text/html;
        keepalive_requests $(pick 100 1000); client_header_timeout $(pick 20 60);
        location /private { auth_basic lab; auth_basic_user_file $LAB_DIR/htpasswd; }
        location /login { error_page 405 =200 /login; }
        location /health { return 200 ok; }
        location /api { error_page 405 =200 \$uri; }" "$options"
}

serve_https() {
    serve_http https
}

serve_smb() {
    PORT=445
    lab_account
    mkdir samba
    head -c "$(around 2000 3000000)" /dev/zero >home/file
    { echo '[global]'
        printf "%s = $LAB_DIR/samba\n" {lock,state,cache,pid}' directory' {private,ncalrpc}' dir'
        printf '%s\n' 'server min protocol = NT1' 'ntlm auth = yes' 'load printers = no' \
            'smb ports = 445' '[share]' "path = $LAB_DIR/home" 'read only = no'; } >smb.conf
    printf '%s\n' "$LAB_PASSWORD" "$LAB_PASSWORD" |
        lab_run server smbpasswd -c smb.conf -s -a "$LAB_USER"
    lab_serve server smb "$PORT" smbd --foreground --debug-stdout -s "$LAB_DIR/smb.conf"
}

serve_mqtt() {
    PORT=$(pick 1883 1883 11883)
    mosquitto_passwd -c -b mqtt.passwords "$LAB_USER" "$LAB_PASSWORD"
    printf '%s\n' "listener $PORT" 'user root' 'password_file mqtt.passwords' >mosquitto.conf
    lab_serve server mqtt "$PORT" mosquitto -c mosquitto.conf
}

# serve_mailbox imap|imaps|pop3|pop3s
serve_mailbox() {
    local -A ports=([imap]=143 [imaps]=993 [pop3]=110 [pop3s]=995)
    local number
    PORT=${ports[$1]}
    lab_account
    certificate
    mkdir -p home/mail/new
    for number in 1 2 3; do
        printf 'Subject: lab\n\n%s\n' "$(head -c "$(around 300 50000)" dice | fold)" \
            >"home/mail/new/$number"
    done
    chown -R 4000:4000 home
    echo "$LAB_USER:{PLAIN}$LAB_PASSWORD:4000:4000::$LAB_DIR/home" >mail.passwords
    printf '%s\n' "protocols = ${1%s}" 'state_dir = /run/mail' 'log_path = /dev/stderr' \
        'mail_location = maildir:~/mail' 'disable_plaintext_auth = no' \
        'auth_mechanisms = plain login' "auth_failure_delay = $(pick 0 0 2)s" \
        "ssl = $([[ $1 == *s ]] && echo yes || echo no)" \
        "ssl_cert = <$LAB_DIR/cert.pem" "ssl_key = <$LAB_DIR/key.pem" \
        "login_trusted_networks = $(pick '' "$SELF" "$SELF")" >dovecot.conf
    printf "%s {\ndriver = passwd-file\nargs = $LAB_DIR/mail.passwords\n}\n" passdb userdb \
        >>dovecot.conf
    lab_serve server mail "$PORT" dovecot -F -c dovecot.conf
}

serve_redis() {
    PORT=6379
    lab_serve server redis "$PORT" redis-server --save '' --requirepass "$LAB_PASSWORD"
}

# It answers for every name under .test, and asks nobody else.
serve_dns() {
    PORT=53
    if chance 50; then
        lab_serve server dns 53 dnsmasq -k -C /dev/null -R -h -u root --address=/test/"$SERVER" \
            --address=/test/"$SERVER6" --local=/invalid/
        return
    fi
    printf '%s\n' server: 'interface-automatic: yes' 'username: ""' 'chroot: ""' \
        'access-control: 198.18.0.0/15 allow' 'access-control: 2001:db8::/32 allow' \
        'local-zone: "." static' 'local-zone: "test." redirect' \
        "local-data: 'test. A $SERVER'" "local-data: 'test. AAAA $SERVER6'" \
        "local-data: 'test. TXT $(head -c 250 dice)'" >unbound.conf
    lab_serve server dns 53 unbound -d -c "$LAB_DIR/unbound.conf"
}

# serve NAME
serve() {
    case $1 in
    imap* | pop3*) must serve_mailbox "$1" ;;
    *) must "serve_$1" ;;
    esac
}

# dns_questions COUNT: a file for dnsperf.
dns_questions() {
    awk -v count="$1" 'BEGIN {
        split("A A A AAAA AAAA TXT MX", types)
        for (i = 0; i < count; i++)
            printf "%s%d.%s %s\n", substr("www.static.content.example", 1, 1 + i * 7 % 26), i,
                i % 9 ? "test" : "invalid", types[1 + i % 7]
    }' >questions
}
