# shellcheck shell=bash
# Completion for forge-stat, on top of bash-completion. Every name comes from the program itself.
# The helpers read and set the local variables of _forge_stat.

# Fills `values` with each flag and the name of its value, and `subcommands`.
_forge_stat_read_help() {
  local line
  local flag='^  ((-[[:alpha:]]),|   ) (--[[:alnum:]-]+)( ([A-Z][^ ]*))?'
  local usage='^(Usage:)? +forge-stat \[?([a-z]+)'
  while IFS= read -r line; do
    if [[ $line =~ $flag ]]; then
      values[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
      [[ ! ${BASH_REMATCH[2]} ]] || values[${BASH_REMATCH[2]}]=${BASH_REMATCH[5]}
      [[ $line != *'(the default)'* || ${BASH_REMATCH[5]} ]] || values[--no-${BASH_REMATCH[3]#--}]=
    elif [[ $line =~ $usage ]]; then
      subcommands+=("${BASH_REMATCH[2]}")
    fi
  done < <("$program" "$@" --help 2>/dev/null)
}

# _forge_stat_offer START: offers the lines of input that begin with START, the end of the word.
# Readline replaces only what follows the last colon, quote or equals sign: that is `replaced`.
_forge_stat_offer() {
  local name
  while IFS= read -r name; do
    [[ $name != "$1"* ]] || COMPREPLY+=("$replaced${name:${#1}}")
  done
}

# _forge_stat_split WORD: sets `flag` to the flag in WORD that takes a value, if there is one, and
# `attached` to the value. Fails if that is in the next word.
_forge_stat_split() {
  local index
  flag='' attached=''
  if [[ $1 == --* ]]; then
    [[ ${values[${1%%=*}]-} ]] || return 0
    flag=${1%%=*} attached=${1#*=}
    [[ $1 == *=* ]]
    return
  fi
  for ((index = 1; index < ${#1}; ++index)); do
    [[ ${values[-${1:index:1}]-} ]] || continue
    flag=-${1:index:1} attached=${1:index+1}
    [[ $attached ]]
    return
  done
}

_forge_stat_events() {
  local names
  names=$("$program" list --names "$1" 2>/dev/null)
  if [[ $2 == *:* && $'\n'$names$'\n' == *$'\n'"${2%:*}"$'\n'* ]]; then
    names+=$'\n'${2%:*}:u$'\n'${2%:*}:k
  fi
  _forge_stat_offer "$2" <<<"$names"
  compopt -o nospace
}

# _forge_stat_command_line TEXT: a command and its arguments, all in one word.
_forge_stat_command_line() {
  local item=${1##*[\'\" ]}
  if [[ $1 == *' '* ]]; then
    _forge_stat_offer "$item" < <(compgen -f -- "$item")
  else
    _forge_stat_offer "$item" < <(compgen -c -- "$item")
  fi
  [[ $item != */* ]] || compopt -o filenames
}

# _forge_stat_value FLAG TEXT
_forge_stat_value() {
  local item=${2##*[,\{<\'\" ]}
  case $1:${values[$1]} in
    --pfm-events:*) _forge_stat_events pfm "$item" ;;
    --trace-span:*) _forge_stat_events tracepoint "$item" ;;
    --profile:*)
      _forge_stat_events event "$item"
      # In analyze, the events may be left out.
      [[ $subcommand != analyze ]] || _forge_stat_offer "$2" < <(compgen -f -- "$2")
      ;;
    *:EVENTS) _forge_stat_events event "$item" ;;
    -M:* | --metrics:*) _forge_stat_offer "$item" < <("$program" list --names metric 2>/dev/null) ;;
    *:PIDS) _forge_stat_offer "$item" < <(compgen -G '/proc/[0-9]*' | cut -d/ -f3) ;;
    *:TIDS) _forge_stat_offer "$item" < <(compgen -G '/proc/[0-9]*/task/*' | cut -d/ -f5) ;;
    *:COMMAND) _forge_stat_command_line "$2" ;;
    --call-graph:*) _forge_stat_offer "$2" <<<$'fp\ndwarf' ;;
    --collector:*) _forge_stat_offer "$2" <<<$'auto\nbpf\nsamples' ;;
    --command-output:*) _forge_stat_offer "$2" <<<$'null\npipe\ninherit' ;;
    *:DIR) cur=$2 && _filedir -d ;;
    *:FILE | *:PATH) cur=$2 && _filedir ;;
  esac
}

# _forge_stat_command INDEX: completes the command that starts at words[INDEX]. COMP_WORDS has the
# same text in more pieces.
_forge_stat_command() {
  local IFS='' offset=0
  local before="${words[*]:0:$1}"
  while ((offset < COMP_CWORD)) && [[ ${COMP_WORDS[*]:0:offset} != "$before" ]]; do
    ((++offset))
  done
  IFS=$' \t\n'
  _command_offset "$offset"
}

_forge_stat() {
  # shellcheck disable=SC2034 # _init_completion sets prev.
  local cur prev words cword program=${1/#\~\//$HOME/} replaced=$2
  local flag attached index=1 subcommand=stat subcommands=()
  local -A values=()
  _init_completion -n := || return

  _forge_stat_read_help
  if ((cword > 1)) && [[ " ${subcommands[*]} " == *" ${words[1]} "* ]]; then
    subcommand=${words[1]} index=2 values=()
    _forge_stat_read_help "$subcommand"
  fi

  for (( ; index < cword; ++index)); do
    if [[ ${words[index]} == -- || ${words[index]} != -?* ]]; then
      [[ $subcommand == stat ]] || continue
      [[ ${words[index]} != -- ]] || ((++index))
      _forge_stat_command "$index"
      return
    elif ! _forge_stat_split "${words[index]}" && ((++index == cword)); then
      _forge_stat_value "$flag" "$cur"
      return
    fi
  done

  if [[ $cur == -* ]]; then
    if _forge_stat_split "$cur" && [[ $flag ]]; then
      _forge_stat_value "$flag" "$attached"
    else
      _forge_stat_offer "$cur" < <(printf '%s\n' "${!values[@]}")
    fi
  elif [[ $subcommand == list && $cur == @(.|/|\~)* ]]; then
    _filedir
  elif [[ $subcommand == list ]]; then
    _forge_stat_offer "$cur" < <(
      printf '%s\n' tool sw hw cache pmu vendor tracepoint pfm raw event metric metricgroup
      [[ ! $cur ]] || "$program" list --names 2>/dev/null
    )
  elif [[ $subcommand == check ]]; then
    _forge_stat_offer "$cur" < <("$program" check --names 2>/dev/null)
  elif [[ $subcommand == compare ]]; then
    _forge_stat_command_line "$cur"
  elif [[ $subcommand != stat ]]; then
    _filedir
  else
    _forge_stat_command "$cword"
    ((cword > 1)) || _forge_stat_offer "$cur" < <(printf '%s\n' "${subcommands[@]}")
  fi
}

complete -F _forge_stat forge-stat
