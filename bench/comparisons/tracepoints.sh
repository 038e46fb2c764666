# shellcheck shell=bash
# The kernel releases forge-stat's tracepoints after it has returned, and the next open waits for
# that. So contestants take turns only when the pause is long enough for the release to end.

# Closing a tracepoint in the foreground queues behind the releases that are still pending.
settle() {
  perf stat -e sched:sched_switch -- true 2>/dev/null
  sleep 2.5
}

# contest STAT_ARGUMENT...
contest() {
  echo "Tracepoints: $*, 2.5 s apart (median wall time)"
  settle
  race 7 2500 forge-stat forge-stat "$@" ::: perf perf stat "$@"
  target perf forge-stat least 20
  leaves_nothing forge-stat
  echo "The same, 0.3 s apart, each program in a series of its own"
  settle
  race 10 300 forge-stat forge-stat "$@"
  settle
  race 10 300 perf perf stat "$@"
}

if [[ $(forge-stat -x, -e sched:sched_switch -- true 2>&1) == [0-9]* ]]; then
  contest -e 'sched:*' -- true
  echo
  contest -r 20 -e sched:sched_switch,sched:sched_wakeup -- true
else
  echo "Tracepoints: skipped, because this user cannot count them"
fi
