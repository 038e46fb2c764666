# Usage: zsh press_tab.zsh bash|zsh PREFIX LINE...
# Types each line and a tab into a real interactive shell, and prints what the line has become.
zmodload zsh/zpty || exit
export PREFIX_DIR=$2 TERM=dumb INPUTRC=/dev/null HISTFILE=/dev/null

# Ctrl-T prints the line between marks, and clears it.
if [[ $1 == bash ]]; then
  zpty shell bash --norc -i
  zpty -w shell 'XDG_DATA_DIRS=$PREFIX_DIR/share:/usr/share
    source /usr/share/bash-completion/bash_completion
    show() { printf "\n@%s@%s@%s@\n" line "$READLINE_LINE" end; READLINE_LINE=; }
    bind -x "\"\C-t\": show"; PS1=rea"dy> "'
else
  zpty shell zsh -f -i
  zpty -w shell 'fpath=($PREFIX_DIR/share/zsh/site-functions $fpath); autoload compinit; compinit -uD
    show() { printf "\n@%s@%s@%s@\n" line "$BUFFER" end; BUFFER=; }
    zle -N show; bindkey -e; bindkey "^T" show; PS1=rea"dy> "'
fi
zpty -r shell seen '*ready> *' || exit

for line in $argv[3,-1]; do
  zpty -wn shell $line$'\t\C-t'
  zpty -r shell seen '*@end@*' || exit
  print -r -- ${${seen##*@line@}%%@end@*}
done
zpty -d shell
