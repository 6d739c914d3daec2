# `tfenv shell` points ZDOTDIR here. From this line on, zsh reads the user's own files.
if [[ -n $TFENV_SHELL_ZDOTDIR ]]; then ZDOTDIR=$TFENV_SHELL_ZDOTDIR; else unset ZDOTDIR; fi
[[ -f ${ZDOTDIR:-$HOME}/.zshenv ]] && source "${ZDOTDIR:-$HOME}/.zshenv"

_tfenv_go_first() {
    export PATH="$TFENV_SHELL_PROGRAMS:$PATH" "$TFENV_SHELL_VARIABLE=$TFENV_SHELL_PREFIX"
    if [[ -n $TFENV_SHELL_UV_CONSTRAINT ]]; then export UV_CONSTRAINT="$TFENV_SHELL_UV_CONSTRAINT"; fi
}

# .zshrc may activate another environment, so wait for the first prompt.
_tfenv_before_first_prompt() {
    _tfenv_go_first
    PROMPT="($TFENV_SHELL_NAME) $PROMPT"
    precmd_functions=(${precmd_functions:#_tfenv_before_first_prompt})
}

if [[ -o interactive ]]; then precmd_functions+=(_tfenv_before_first_prompt); else _tfenv_go_first; fi
