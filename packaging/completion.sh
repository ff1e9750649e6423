# shellcheck shell=bash
# Bash completion for siamgate. Commands and options are read from the program's own help.

_siamgate() {
    local program=$1 word=$2 previous=$3 words
    [[ $word != = ]] || word=
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        words="$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }') --help --version"
    elif [[ $previous == -i || $previous == --interface ]]; then
        mapfile -t COMPREPLY < <(awk -F '[ :]+' -v word="$word" \
            'NR > 2 { sub(/^ +/, ""); if (substr($1, 1, length(word)) == word) print $1 }' /proc/net/dev)
        return
    elif [[ $previous == fleet && $word != -* ]]; then
        words=status
    elif [[ $word == -* ]]; then
        words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
            sed -nE 's/^  (-.( [^ ]+)?, |    )(--[a-z-]+).*/\3/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$word")
}

# Where nothing is offered, bash completes file names.
complete -o default -F _siamgate siamgate
