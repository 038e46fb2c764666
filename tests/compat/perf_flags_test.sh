#!/bin/bash
# Every flag that perf 6.12's help shows is accepted, or refused by name.
source "$(dirname "$0")/common.sh"

need_perf_6_12
help=$("$perf_6_12/usr/bin/perf" stat -h 2>&1)
[[ $help == *'Usage: perf stat'* ]] || skip "perf 6.12 does not run here: $help"

declare -A values=([--control]=fd:0 [--filter]='prev_pid == 1' [--metrics]=IPC)
flags=0
while IFS= read -r line; do
  [[ $line =~ ^\ {4}((-[[:alpha:]]),|\ {3})\ (--[a-z-]+)(\ <)? ]] || continue
  letter=${BASH_REMATCH[2]} name=${BASH_REMATCH[3]} value=()
  [[ ! ${BASH_REMATCH[4]} ]] || value=("${values[$name]-1}")
  ((++flags))
  for flag in $letter "$name"; do
    # --version ends the run once the flags are read, and is missed if taken for a value.
    said=$("$forge_stat" -e cs "$flag" "${value[@]}" --version 2>&1)
    case $?:$said in
      "0:forge-stat "[0-9]* | "125:"*"option $name "*"is not supported: "?*) ;;
      *) fail "$flag: $said" ;;
    esac
  done
done <<<"$help"
((flags >= 55)) || fail "only $flags flags were found in perf's help"
finish
