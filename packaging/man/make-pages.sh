#!/bin/bash
# make-pages.sh PROGRAM CONFIG FOLDER: writes the man pages. Their lists of commands, options and
# settings come from the program's help and the example configuration, so they cannot go stale.
set -euo pipefail

here=$(dirname "$0") program=$1 config=$2 folder=$3
date=$(date -u -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}" +%F)
version=$("$program" --version)

# fill TEMPLATE MARK: the template, with standard input in place of the line MARK.
fill() {
    sed -e "s/@DATE@/$date/" -e "/^$2\$/{r /dev/stdin" -e 'd}' "$here/$1.in" >"$folder/$1"
}

mkdir -p "$folder"
"$program" --help | sed -nE 's/^([A-Z].*):$/.SS \1/p; s/^  ([a-z]+) +(.*)/.TP\n.B \1\n\2./p' |
    fill siamgate.8 @COMMANDS@
sed -e 's/\\/\\e/g; s/-/\\-/g; s/^/\\\&/' "$config" | fill siamgate.conf.5 @SETTINGS@

"$program" --help | grep '^  [a-z]' | while read -r command summary; do
    help2man --no-info --section 8 --name "${summary,}" --version-string "${version#* }" \
        --help-option "$command --help" --include <(printf '[SEE ALSO]\n.BR siamgate (8)\n') "$program" |
        sed -E "s/^\.TH SIAMGATE /.TH SIAMGATE-${command^^} /; s/^siamgate \\\\-/siamgate-$command \\\\-/" \
            >"$folder/siamgate-$command.8"
done
