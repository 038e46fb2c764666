# shellcheck shell=bash
echo "Run queues: analyze --sched on a recording of perf bench sched pipe (median wall time)"
# shellcheck source=bench/recordings.sh disable=SC2154 # scripts/bench sets root.
source "$root/bench/recordings.sh"

whole=$(sched_recording 1000000)
# perf 6.1 ignores the wakeups of such a recording, so it would do less of the work.
perf_612=$("$root/scripts/lib/perf-6.12")/usr/bin/perf
latency=("$perf_612" sched latency -i "$whole")

race 3 0 \
  "--sched" forge-stat analyze --sched "$whole" ::: \
  "sched latency" "${latency[@]}"
target "sched latency" "--sched" least 13

peak_memory "sched latency" "${latency[@]}"
peak_memory "--sched" forge-stat analyze --sched "$whole"
latency_kib=${peak_kib["sched latency"]}
memory_target "--sched" $((latency_kib / 10))
