#!/bin/bash
# Input past each reader's limits, models that others could have changed, and a kill at each step of
# saving a model.
# shellcheck source=tests/tap.sh
source "$(dirname "$0")/../tap.sh"
cd "$TMP" || exit

# capped PATTERN ARGUMENT...: siamgate refuses, within 1 GB and one second of CPU time. A busy
# machine adds to that time, so a run that is killed for it gets two more tries.
capped() {
    refuses 1 "$1" within_caps "$SIAMGATE" "${@:2}"
}

within_caps() {
    local status
    for _ in 1 2 3; do
        prlimit --as=$((1 << 30)) --cpu=1 "$@"
        status=$?
        ((status == 128 + 9)) || break
    done
    return "$status"
}

# repeat TEXT BYTES
repeat() {
    yes "$1" | tr -d '\n' | head -c "$2"
}

# bomb TOOL: standard input, and then the file `filler` 4,096 times, compressed.
bomb() {
    "$1" <filler >piece && "$1" && yes piece | head -n 4096 | xargs cat
}

# model_with FILE: a copy of the shipped model, in which that file is standard input.
model_with() {
    rm -rf model && install -Dm 644 -t model "$ROOT"/models/default/* && cat >"model/$1"
}

PCAP='\xd4\xc3\xb2\xa1\2\0\4\0\0\0\0\0\0\0\0\0\xff\xff\0\0\1\0\0\0'
printf '%b' "$PCAP" >empty.pcap
{ echo a,b,label && seq 200 | awk '{ print $1 "," $1 % 7 "," ($1 > 100 ? "attack" : "normal") }'; } >small.csv
TRAIN=("$SIAMGATE" train small.csv --method xgboost --set rounds=2 --threads 1 -o table-model)
"${TRAIN[@]}" &>train.log || ! cat train.log || exit

yes 1,2,normal | head -n 100000 >filler
for tool in gzip xz zstd; do
    echo a,b,label | bomb $tool >table.$tool
    check "a table that is a bomb of $tool" capped 'expand' train table.$tool -o out
done
yes 198.18.0.1 | head -n 100000 >filler && bomb gzip </dev/null >list.gz
printf '[lists]\nblock_file = list.gz\n' >list.conf
check "a list that is one" capped 'expand|at most' replay empty.pcap --config list.conf
yes '' | head -c 1M >filler && echo file,class | bomb gzip >blank.gz
check "a list of captures that is one" capped 'expand|empty' train --captures blank.gz -o out
{ printf '%b' '\1\0\0\0\0\0\0\0\0\x40\0\0\0\x40\0\0' && head -c 16384 /dev/zero; } >packet
yes packet | head -n 64 | xargs cat >filler && printf '%b' "$PCAP" | bomb zstd >capture.zst
check "a capture that is one" capped 'expand' replay capture.zst

check "an endless capture" capped 'capture' replay /dev/zero
check "an endless table" capped '; ' train /dev/zero -o out
check "an endless configuration" capped '; ' replay empty.pcap --config /dev/zero
check "an endless model" capped '; ' compile /dev/zero -o out.c

printf '%b' "$PCAP"'\0\0\0\0\0\0\0\0\xff\xff\xff\x7f\xff\xff\xff\x7f' >packet.pcap
check "a packet of 2 GB" capped 'packet' replay packet.pcap
printf '%b' '\n\r\r\n\xf0\xff\xff\x7f\x4d\x3c\x2b\x1a\1\0\0\0\0\0\0\0\0\0\0\0' >block.pcapng
check "a pcapng block of 2 GB" capped 'block' replay block.pcapng

repeat x 2M >line.csv
check "a line of 2 MB" capped 'line' train line.csv -o out
{ seq -s, 20000 && seq -s, 20000; } >wide.csv
check "20,000 columns" capped 'cells|columns' train wide.csv -o out
{ printf 'a,label\n"' && yes x | head -c 50M; } >quote.csv
check "a quotation that never ends" capped 'quot' train quote.csv -o out

yes '# comment' | head -c 2M >long.conf
check "a configuration of 2 MB" capped 'limit|at most|larger' replay empty.pcap --config long.conf
awk 'BEGIN { for (i = 0; i <= 1000000; i++) printf "2001:db8:%x::%x\n", i / 999, i % 999 }' >long.list
printf '[lists]\nblock_file = long.list\n' >list.conf
check "a list of 1,000,001 entries" capped '1,?000,?000' replay empty.pcap --config list.conf

{ printf '{"learner":' && repeat '[' 1M; } >deep.json
check "a model nested a million deep" capped 'nest|deep' compile deep.json -o out.c
{ printf '{i\7learner' && repeat '[' 1M; } >deep.ubj
check "the same in UBJSON" capped 'nest|deep' compile deep.ubj -o out.c
printf '%b' '{i\007learner[\x24d#L\x7f\xff\xff\xff\xff\xff\xff\xff' >count.ubj
check "an array that claims 2^63 values" capped '; ' compile count.ubj -o out.c
{ printf '{"learner":[' && repeat '[],' 30M; } >many.json
check "ten million values" capped 'values' compile many.json -o out.c
truncate -s 3G large.json
check "a model of 3 GB" capped 'limit|at most|larger' compile large.json -o out.c

repeat '[' 900K | model_with manifest.json
check "a manifest that is all nesting" capped 'depth' replay empty.pcap --model model
{ printf '[' && repeat '{},' 8000000; } | model_with manifest.json
check "a manifest of empty objects" capped 'values' replay empty.pcap --model model
model_with trees.json </dev/null && truncate -s 3G model/trees.json
check "a model's file of 3 GB" capped 'at most' replay empty.pcap --model model

jq '.info.classes[0].name = "dos"' "$ROOT/models/default/manifest.json" | model_with manifest.json
check "a model without a benign class" capped 'first class' replay empty.pcap --model model

model_with notes </dev/null
if ((EUID == 0)); then
    chmod o+w model/namer.json
    check "root refuses a model that others can write" capped 'other users' replay empty.pcap --model model
    chmod o-w model/namer.json && chown nobody model
    check "or that another user owns" capped 'can write' replay empty.pcap --model model
else
    skip "root refuses a model that others can write" "needs root"
fi

# killed_at CALL N: trains over the model, and is killed at the Nth such system call.
killed_at() {
    ! strace -o /dev/null -e "inject=$1:signal=KILL:when=$2" "${TRAIN[@]}" --seed "$RANDOM" &>/dev/null
}

model_survives_kills() {
    local call step kills=0
    for call in fsync /^rename /^unlink; do
        for ((step = 1; step < 20; step++, kills++)); do
            killed_at "$call" "$step" || break
            "$SIAMGATE" predict table-model small.csv >/dev/null || return
        done
    done
    echo "$kills kills" && ((kills > 5 && step < 20))
}

check "a kill at any step of saving leaves a whole model" model_survives_kills
