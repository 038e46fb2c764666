# shellcheck shell=bash
echo "Analysing: the summary of a recording of perf bench sched pipe (median wall time)"
# shellcheck source=bench/recordings.sh disable=SC2154 # scripts/bench sets root.
source "$root/bench/recordings.sh"

whole=$(sched_recording 1000000)
tenth=$(sched_recording 100000)
script=(perf script --ns -F "comm,pid,cpu,time,event" -i "$whole")

race 3 0 \
  "analyze" forge-stat analyze "$whole" ::: \
  "a tenth" forge-stat analyze "$tenth" ::: \
  "perf script" "${script[@]}"
target "perf script" "analyze" least 60
# Ten times the samples, and a tenth more for noise.
target "analyze" "a tenth" most 11

peak_memory "perf script" "${script[@]}"
peak_memory "a tenth" forge-stat analyze "$tenth"
peak_memory "analyze" forge-stat analyze "$whole"
memory_target "analyze" $((64 * 1024))
tenth_kib=${peak_kib["a tenth"]}
memory_target "analyze" $((tenth_kib * 5 / 4))
