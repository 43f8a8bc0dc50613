# shellcheck shell=bash
# Completion for holdfast(1).

_holdfast_reply() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_holdfast() {
    local -A flags=(
        # begin: describe bash
        # end: describe
    )
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} i entry names=
    if ((COMP_CWORD == 1)); then
        _holdfast_reply -W "${!flags[*]} --help --version" -- "$word"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[1]} == run && ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        elif ((i + 1 == COMP_CWORD)); then
            _holdfast_reply -c -- "$word"
        else
            _holdfast_reply -f -- "$word"
        fi
        return
    done
    # Bash makes a word of the "=" in --flag=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    for entry in ${flags[${COMP_WORDS[1]}]-}; do
        if [[ $entry == "$previous=FILE" ]]; then
            compopt -o filenames 2>/dev/null
            _holdfast_reply -f -- "$word"
            return
        elif [[ $entry == "$previous="* ]]; then
            entry=${entry#*=}
            _holdfast_reply -W "${entry//|/ }" -- "$word"
            return
        fi
        names+=" ${entry%%=*}"
    done
    _holdfast_reply -W "$names" -- "$word"
}

complete -F _holdfast holdfast
