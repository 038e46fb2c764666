#!/bin/bash
# perf 6.12's own tests of its output formats, run from Debian's package through the shim.
source "$(dirname "$0")/common.sh"

need_perf_6_12
command -v python3 >/dev/null || skip "perf's JSON test needs python3"

# The shim finds this forge-stat, which logs each status. Any use of a real perf is logged too.
mkdir -p libexec/forge-stat
cp "$build/libexec/forge-stat/perf" libexec/forge-stat/
script bin/forge-stat "'$forge_stat' \"\$@\"; s=\$?; echo \"forge-stat \$s\" >>'$work/log'; exit \$s"
script decoy/perf "echo perf >>'$work/log'; exit 1"
export PATH=$work/libexec/forge-stat:$work/decoy:$PATH PYTHON=python3

# passes TEST RUNS_AS_ROOT
passes() {
  local runs
  : >log
  "$perf_6_12/usr/lib/perf-core/tests/shell/$1" || fail "$1"
  runs=$(grep -c '^forge-stat' log)
  ((runs >= (EUID == 0 ? $2 : 2))) || fail "$1 ran forge-stat only $runs times"
  grep -x perf log && fail "$1 reached the real perf"
  # The summary test ignores the status. It counts whole CPUs, which only root surely may.
  ((EUID != 0)) || ! grep -vx 'forge-stat 0' log || fail "a run failed in $1"
}

passes stat+csv_output.sh 12
passes stat+json_output.sh 12
passes stat+std_output.sh 11
passes stat+csv_summary.sh 2
finish
