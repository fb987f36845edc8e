# bash completion for peaktag. The words come from the command's own help, so they stay current.
_peaktag() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words=
    if ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
    elif [[ $before == --print ]]; then
        words="table jsonl csv summary"
    elif [[ $before == --find ]]; then
        words=$("$1" protocols | sed -n '/^$/q; 2,$s/ .*//p')
    elif [[ $before == -s || $before == --set ]]; then
        words=$("$1" info -s backend=liquid 2>/dev/null | sed -n 's/^\([a-z_.]*\) .* # .*/\1=/p')
        compopt -o nospace 2>/dev/null
    elif [[ $word == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help | grep -o -- '--[a-z]*')
    elif [[ ${COMP_WORDS[1]} == waveform && $before != -* ]]; then
        words=$("$1" waveform | sed -n '/^$/q; s/^\([a-z-][a-z-]*\) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _peaktag peaktag
