# shellcheck shell=bash
echo "Attaching: four software events on sleeping threads, around true (median wall time)"
events=task-clock,context-switches,cpu-migrations,page-faults

# attach THREADS: the target's input is a pipe from this shell, so it cannot outlive us.
attach() {
  local pid input
  coproc idle_threads "$1"
  input=${COPROC[1]}
  read -r pid <&"${COPROC[0]}"
  race 15 0 \
    "forge-stat $1" forge-stat -e "$events" -p "$pid" -- true ::: \
    "perf $1" perf stat -e "$events" -p "$pid" -- true
  exec {input}>&-
  wait
}

attach 200
attach 2000
target "forge-stat 2000" "perf 2000" most 1
# Ten times the threads, and a tenth more for noise.
target "forge-stat 2000" "forge-stat 200" most 11
