# shellcheck shell=bash
# The workload reports its own time, so neither recorder's start or end counts against it.
sched_events=sched:sched_switch,sched:sched_stat_runtime,sched:sched_waking
sched_events+=,sched:sched_process_fork,sched:sched_wakeup_new,sched:sched_migrate_task

# traced_pipe NAME RECORDER...: adds a line to each of the files NAME.work and NAME.report.
traced_pipe() {
  local name=$scratch/$1 ended
  # shellcheck disable=SC2016
  "${@:2}" -- sh -c 'perf bench -f simple sched pipe -l "$0" && date +%s%N' "${LOOPS:-1000000}" \
    2>&1 >"$scratch/out" | {
    # The last line of the report, rather than the exit, is what a user waits for.
    while IFS= read -r line; do
      ended=${EPOCHREALTIME/[.,]/}000
      echo "$line"
    done >"$name.text"
    echo "$ended" >"$name.ended"
  }
  echo "$(($(<"$name.ended") - $(tail -1 "$scratch/out")))" >>"$name.report"
  awk 'NR == 1 { printf "%.0f\n", $1 * 1e9 }' "$scratch/out" >>"$name.work"
}

median_of() { sort -n "$1" | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'; }

live_trace() {
  local scratch name lost=0 round
  scratch=$(mktemp -d)
  for ((round = 0; round < ${RUNS:-3}; round++)); do
    traced_pipe forge-stat forge-stat -a --trace "$sched_events"
    lost=$((lost + $(sed -n 's/.* samples and \([0-9]*\) lost.*/\1/p' "$scratch/forge-stat.text")))
    traced_pipe perf perf record -a -R -c 1 -m 1024 -e "$sched_events" -o "$scratch/perf.data"
    rm -f "$scratch/perf.data"
  done
  for name in forge-stat perf; do
    median_ns["$name"]=$(median_of "$scratch/$name.work")
    printf '  %-24s %9d ms\n' "under $name" "$((median_ns["$name"] / 1000000))"
  done
  target forge-stat perf most 1
  at_most "records lost" "$lost" 0
  at_most "ms from exit to report" "$(($(median_of "$scratch/forge-stat.report") / 1000000))" 50
  rm -r "$scratch"
}

# at_most LABEL VALUE BOUND
at_most() {
  local verdict=met
  (($2 <= $3)) || verdict=MISSED
  printf '  %-24s %9d     target: at most %d, %s\n' "$1" "$2" "$3" "$verdict"
}

if [[ $(forge-stat -a -x, -e sched:sched_switch -- true 2>&1) == [0-9]* ]]; then
  echo "Live tracing: perf bench sched pipe, with the events of perf sched record (its median time)"
  live_trace
else
  echo "Live tracing: skipped, because this user cannot sample tracepoints on every CPU"
fi
