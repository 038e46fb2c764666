# shellcheck shell=bash
echo "Timelines: Trace Event JSON for 750,000 or more scheduler samples (median wall time)"
# shellcheck source=bench/recordings.sh disable=SC2154 # scripts/bench sets root.
source "$root/bench/recordings.sh"

short=$(sched_recording 150000)
long=$(sched_recording 1000000)
timeline=$root/build/recordings/timeline.json

race 3 0 \
  "--timeline" forge-stat analyze --timeline "$timeline" "$short" ::: \
  "perf script" perf script -i "$short"
target "--timeline" "perf script" most 1

peak_memory "--timeline" forge-stat analyze --timeline "$timeline" "$short"
peak_memory "6.7 times the samples" forge-stat analyze --timeline "$timeline" "$long"
short_kib=${peak_kib["--timeline"]}
memory_target "6.7 times the samples" $((short_kib * 3 / 2))
rm -f "$timeline"
