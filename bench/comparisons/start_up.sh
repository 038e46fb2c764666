# shellcheck shell=bash
echo "Start-up of the installed program: four software events around true (median wall time)"
events=task-clock,context-switches,cpu-migrations,page-faults
race 500 0 \
  floor floor_launcher true ::: \
  forge-stat forge-stat -e "$events" -- true ::: \
  perf perf stat -e "$events" -- true
target forge-stat floor most 1.25
target perf forge-stat least 3
