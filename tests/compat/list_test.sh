#!/bin/bash
# `forge-stat list` agrees with what can really be counted.
source "$(dirname "$0")/common.sh"

list() { "$forge_stat" list "$@"; }

expect 0 $'duration_time\nuser_time\nsystem_time\nmax_rss' '' list --names tool
expect 0 'Tool events:*Software*Hardware*Cache*PMU*Tracepoints:*libpfm4*mem:ADDR*Metrics*IPC*' '' list
expect 0 $'Tool events:\n  max_rss' '' list MAX_RS
expect 0 $'user_time\nsystem_time' '' list 'US?R_time' 's[y]stem_tim?' --names
expect 0 '' "*matches 'no such thing'*" list 'no such thing'
expect 0 'Usage: forge-stat list*--names*' '' list --help
expect 125 '' '*unknown option*' list --nonsense
list --names event | grep -E '^IPC$|[[:space:]]|ADDR' && fail "--names printed more than events"

# A rare CPU's event is not listed, and a run says why rather than suggest the same name again.
foreign=knl::uops_retired.all
[[ $(uname -m) != aarch64 ]] || foreign=arm_xgene::inst_retired
expect 0 '' '*nothing*' list "${foreign%%:*}::"
for flag in -e --pfm-events; do
  expect 125 '' '*only for other CPUs' "$forge_stat" "$flag" "$foreign" true
done

# agrees RUNNER...: an event is listed exactly when a run supports it.
agrees() {
  local listed name row
  listed=$'\n'$("$@" list --names sw hw cache)$'\n'
  for name in task-clock faults cs migrations cycles ref-cycles bus-cycles LLC-loads node-stores; do
    row=$("$@" -x, -e "$name,duration_time" true 2>&1)
    if [[ $row == '<not supported>'* ]]; then
      [[ $listed != *$'\n'$name$'\n'* ]] || fail "$name is listed, but gives $row"
    else
      [[ $listed == *$'\n'$name$'\n'* ]] || fail "$name is not listed, but gives $row"
    fi
  done
  [[ $listed == *$'\n'cycles$'\n'* ]] || expect 0 '*# none: ?*' '' "$@" list hw
}

agrees "$forge_stat"
if ((EUID == 0)); then
  cp "$forge_stat" . && chmod 755 .
  agrees setpriv --reuid 65534 --regid 65534 --clear-groups ./forge-stat
fi

tracepoints=$(list --names tracepoint 2>/dev/null | sort)
if [[ -r /sys/kernel/tracing/events/sched/sched_switch/id ]]; then
  with_ids=$(printf '%s\n' /sys/kernel/tracing/events/*/*/id | cut -d/ -f6,7 | tr / : | sort)
  [[ $tracepoints == "$with_ids" ]] || fail "the tracepoints are not those in tracefs"
elif [[ ! $tracepoints ]]; then
  expect 0 '*# none: *tracefs*' '' list tracepoint
fi
finish
