#!/bin/bash
# The methods built on nets, through train, eval and predict, on a table that is easy to learn.
# shellcheck source=tests/tap.sh
source "$(dirname "$0")/../tap.sh"

# table SEED: each class raises its own column.
table() {
    awk -v seed="$1" 'BEGIN {
        srand(seed)
        split("normal dos scan", names)
        print "a,b,c,protocol,label"
        for (i = 0; i < 240; i++) {
            for (k = 0; k < 3; k++)
                printf "%.4f,", rand() + 9 * (i % 3 == k)
            print (i % 2 ? "tcp," : "udp,") names[i % 3 + 1]
        }
    }'
}
table 1 >"$TMP/train.csv"
table 2 >"$TMP/test.csv"

# train FOLDER METHOD OPTION...
train() {
    "$SIAMGATE" train "$TMP/train.csv" --label label --threads 1 -o "$TMP/$1" --method "$2" \
        --set batch=24 --set epochs=4 "${@:3}"
}

# holds FOLDER JQ_CONDITION
holds() {
    "$SIAMGATE" eval "$TMP/$1" "$TMP/test.csv" --json | tee /dev/stderr | jq_true "$2"
}

learns() {
    train "$@" && holds "$1" '.multiclass.accuracy > 0.95'
}

for method in i-siamids siam-ids dnn cnn stacked-dnn rlf-cnn; do
    check "$method learns three classes" learns "$method" "$method" --set rate=0.002
done
check "i-siamids reports each stage, and later stages only add attacks" holds i-siamids '
    [.stages[].name] == ["b-XGBoost", "Siamese net", "DNN"] and .stages[2].after.tp == .binary.tp
    and ([.stages[].after.tp] | . == sort) and all(.stages[]; .alone.tp <= .after.tp)'
check "i-siamids needs no second layer for one class of attack" \
    learns binary i-siamids --binary --set false-alarms=0
check "rlf-cnn takes plain blocks and weighted cross-entropy" \
    learns plain rlf-cnn --set block=plain --set blocks=1 --set loss=weighted

has_shortcuts() {
    equal "$2" "$(grep -ao 'add\\"' "$TMP/$1/net.safetensors" | wc -l)"
}
check "three residual blocks have three shortcuts" has_shortcuts rlf-cnn 3
check "plain blocks have none" has_shortcuts plain 0

repeats() {
    train again stacked-dnn --set rate=0.002 && diff -r "$TMP/stacked-dnn" "$TMP/again"
}
check "the same seed gives the same model" repeats

# The checksums still match, so only the method can notice.
misfit() {
    jq '.files["net.safetensors"] = input.files["net.safetensors"]' "$TMP/dnn/manifest.json" \
        "$TMP/binary/manifest.json" >"$TMP/manifest.json"
    cp "$TMP/manifest.json" "$TMP/binary/net.safetensors" "$TMP/dnn"
    refuses 1 "does not fit" "$SIAMGATE" predict "$TMP/dnn" "$TMP/test.csv"
}
check "a net from another model is refused" misfit
