#!/bin/bash
# Real consumers of the metrics, the EVE log and the report. All run inside the lab's gateway.
# shellcheck source=tests/package/common.sh
. "$(dirname "$0")/common.sh"

MONITORING=$ROOT/packaging/monitoring
METRICS=127.0.0.1:9464 PROMETHEUS=127.0.0.1:9090

check "promtool accepts the alert rules" promtool check rules "$MONITORING/prometheus-rules.yml"
lab_available || { skip "the consumers" "needs root" && exit; }
lab_up || exit 1

fetch() {
    lab_run gateway curl --silent --show-error --fail --max-time 10 "$@"
}

metrics_pass_promtool() {
    fetch "http://$METRICS/metrics" >"$TMP/metrics" && promtool check metrics <"$TMP/metrics"
}

start_prometheus() {
    cat >"$LAB_DIR/prometheus.yml" <<END
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: ["$MONITORING/prometheus-rules.yml"]
scrape_configs: [{job_name: siamgate, static_configs: [{targets: ["$METRICS"]}]}]
END
    lab_serve gateway prometheus "${PROMETHEUS#*:}" prometheus --web.listen-address "$PROMETHEUS" \
        --config.file "$LAB_DIR/prometheus.yml" --storage.tsdb.path "$LAB_DIR/series"
}

# has_data QUERY
has_data() {
    fetch "http://$PROMETHEUS/api/v1/query" --data-urlencode "query=$1" | jq -en 'input.data.result | length > 0'
}

# shellcheck disable=SC2016 # Grafana's variables
every_panel_has_data() {
    local query
    while read -r query; do
        lab_until has_data "$query" || return
    done < <(jq -r '.panels[].targets[].expr' "$MONITORING/grafana-dashboard.json" |
        sed 's/$instance/.*/g; s/$__rate_interval/1m/g')
}

rules_name_real_metrics() {
    local name
    while read -r name; do
        has_data "$name" || ! echo "no $name" || return
    done < <(grep -oE 'siamgate_[a-z_]+' "$MONITORING/prometheus-rules.yml")
}

refused_reload_fires() {
    echo nonsense >"$LAB_DIR/siamgate.conf"
    ! guard reload && lab_until has_data 'ALERTS{alertname="SiamgateReloadRefused",alertstate="firing"}'
}

# fever parses each record, and forwards those that it understood. --dummy keeps it off the network.
fever_reads_the_log() {
    lab_start gateway forwarded socat -u "UNIX-LISTEN:$LAB_DIR/out.sock" "CREATE:$LAB_DIR/forwarded"
    lab_until test -S "$LAB_DIR/out.sock" || return
    lab_start gateway fever fever run --config /dev/null --dummy --fwd-all-types --in-socket "$LAB_DIR/in.sock" \
        --out-socket "$LAB_DIR/out.sock" --mgmt-socket "$LAB_DIR/management.sock"
    lab_until test -S "$LAB_DIR/in.sock" && lab_until test -e "$LAB_DIR/forwarded" || return
    socat -u - "UNIX-CONNECT:$LAB_DIR/in.sock" < <(feed_slowly "$GUARD_EVE" <(some_flow_records)) &&
        equal 'alert flow stats' "$(jq -r .event_type "$LAB_DIR/forwarded" | sort -u | xargs)" &&
        ! grep -E 'level=(warning|error)' "$LAB_DIR/fever.log"
}

# The daemon writes a flow only once it has been idle for a while.
some_flow_records() {
    "$SIAMGATE" replay "$LAB_DIR"/*.pcap --set log.flow_records=yes --eve - | tail -n 3
}

# feed_slowly FILE...: fever drops a record while it is busy, so each is repeated until it has passed.
feed_slowly() {
    local record
    while read -r record; do
        lab_until has_passed "$record" || return
    done < <(cat "$@")
}

has_passed() {
    grep -qxF -- "$1" "$LAB_DIR/forwarded" || ! echo "$1"
}

# The capture's name is markup, which the page must show as text.
chromium_shows_the_report() {
    local capture=$LAB_DIR/'<img src=x>.pcap'
    mv "$LAB_DIR/scan.pcap" "$capture"
    "$SIAMGATE" replay "$capture" --report "$LAB_DIR/report.html" &&
        lab_run gateway timeout 60 chromium --headless --no-sandbox --disable-gpu --no-first-run \
            --disable-background-networking --user-data-dir="$LAB_DIR/browser" --enable-logging=stderr \
            --dump-dom "file://$LAB_DIR/report.html" >"$TMP/page" 2>"$TMP/browser.log" &&
        grep -F '<h1>Replay of &lt;img src=x&gt;.pcap</h1>' "$TMP/page" &&
        grep -F "<td>Port scan</td><td>$ATTACKER</td>" "$TMP/page" &&
        grep -q '<rect class="c1"' "$TMP/page" && ! grep CONSOLE "$TMP/browser.log"
}

guard_start --block --set "metrics.listen=$METRICS" --set log.stats_interval=5s &&
    start_prometheus && lab_capture attacker eth0 "$LAB_DIR/scan.pcap" || exit 1
recorder=$LAB_PID
check "a scan is blocked" blocks_a_scan
lab_stop "$recorder"
check "promtool accepts the metrics" metrics_pass_promtool
check "Prometheus scrapes the drops" lab_until has_data 'sum(siamgate_dropped_packets_total) > 0'
check "every panel of the dashboard has data" every_panel_has_data
check "the rules name real metrics" rules_name_real_metrics
check "a refused reload fires its alert" refused_reload_fires
check "Chromium shows the report" chromium_shows_the_report
guard_stop
check "fever reads alerts, flows and stats" fever_reads_the_log
