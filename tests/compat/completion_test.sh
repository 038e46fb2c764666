#!/bin/bash
# The installed completions, in real shells on a terminal.
source "$(dirname "$0")/common.sh"

[[ $(command -v zsh) && -r /usr/share/bash-completion/bash_completion ]] ||
  skip "zsh and bash-completion are not both installed"
install_and_move
ln -s "$prefix" prefix
touch results.txt
script tools/uniquely-named true

# A stand-in adds names that do not depend on the machine or on privilege, and a flag that the
# completions cannot have known.
script tools/forge-stat "'$forge_stat' \"\$@\"
case \"\$*\" in
  'list --names event') printf '%s\n' demo:first_point demo:second_point unit/alias/ ;;
  --help) echo '  -Z, --zebra FILE             a [new] flag: this' ;;
esac"

# What is typed before the tab, then what the tab adds.
cases=(
  '--interval-cl|ear'
  'stat --per-so|cket'
  '--zeb|ra'
  '-Z resu|lts.txt'
  'list --na|mes'
  'list tracepoin|t'
  'check member-pi|nned'
  'check --tap exec short-b|uffer'
  'compare uniquely-n|amed'
  "compare 'cat a' 'uniquely-n|amed"
  "compare true 'cat resu|lts.txt"
  "--pre 'cat resu|lts.txt"
  '-e max_r|ss'
  '-emax_r|ss'
  '-ae max_r|ss'
  '--event=max_r|ss'
  '-e cs,user_ti|me'
  "-e '{cs,user_ti|me"
  "-e 'cs,<user_ti|me"
  "-e '{user_ti|me"
  '-e cs:u,demo:f|irst_point'
  '-e demo:s|econd_point'
  '-e unit/a|lias/'
  '-M IPC,GH|z'
  "-p 1,$$|"
  '-o resu|lts.txt'
  '--export-json=resu|lts.txt'
  'uniquely-n|amed'
  '-e demo:first_point -r 3 uniquely-n|amed'
  '-a -- uniquely-n|amed'
  '-e cs:u --delay=1 cat resu|lts.txt'
  '-e cs:u -- forge-stat list --na|mes'
  'uniquely-named --interval-cl|'
  'stat uniquely-named -e max_r|'
)
typed=()
for each in "${cases[@]}"; do typed+=("forge-stat ${each%|*}"); done

for shell in bash zsh; do
  mapfile -t lines < <(PATH=$work/tools:$PATH timeout 120 zsh -f "$here/press_tab.zsh" "$shell" \
    "$work/prefix" "${typed[@]}")
  for index in "${!cases[@]}"; do
    wanted="forge-stat ${cases[index]/|/}"
    # A shell may close the quote, and add a space or an equals sign.
    [[ ${lines[index]-} =~ ^"$wanted"\'?[\ =]?$ ]] ||
      fail "$shell made \"${lines[index]-}\" of \"${typed[index]}\", not \"$wanted\""
  done
done
finish
