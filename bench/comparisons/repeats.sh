# shellcheck shell=bash
echo "Repeats: 500 runs of true, counting four software events (median wall time)"
events=task-clock,context-switches,cpu-migrations,page-faults
# By its path, so that neither program is timed searching for it.
program=$(type -P true)
race 21 0 \
  hyperfine hyperfine -N --style none -r 500 "$program" ::: \
  "forge-stat -r" forge-stat -r 500 -e "$events" -- "$program" ::: \
  compare forge-stat compare -r 250 -e "$events" "$program" "$program" ::: \
  perf perf stat -r 500 -e "$events" -- "$program"
target "forge-stat -r" hyperfine most 1.25
target compare hyperfine most 1.25
