#!/bin/bash
# Records the workload with both perfs in many ways, and checks `analyze` against what perf finds.
# shellcheck source=tests/compat/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../compat/common.sh"
need_perf_6_12
[[ $EUID == 0 ]] || skip "it takes root to use tracepoints"

# Each event that has samples, with their number.
ours() {
  "$forge_stat" analyze "$1" 2>stderr |
    awk '/Samples by CPU/ { exit } NF == 4 && $1 ~ /^[1-9][0-9]*$/ { print $1, $4 }' | sort
}
theirs() {
  "$perf" script -i "$1" -F event 2>/dev/null | awk 'NF { sub(/:$/, "", $1); n[$1]++ }
    END { for (event in n) print n[event], event }' | sort
}

record() {
  rm -rf perf.data
  "$perf" record -q -o perf.data --no-buildid --no-bpf-event "$@" -- sh -c 'sleep 0.01; ls / >/dev/null' ||
    fail "$perf record $*"
  truth=$(theirs perf.data)
}

agrees() {
  [[ -n $truth && $(ours "$1") == "$truth" ]] ||
    fail "$perf ${*:2}"$'\n'"  wanted $truth"$'\n'"  got $(ours "$1") $(<stderr)"
}

text() { "$perf" script -i perf.data "$@" >text 2>/dev/null; }

mixed=(-e 'faults/period=20/' -e sched:sched_switch -e syscalls:sys_enter_close)
fields='+pid -tid -comm -cpu -time -trace +period +misc +tod +tod,+misc,-time -time,-cpu,+period
  +ip,+sym,+dso,+symoff,+dsoff +addr +ip,+srcline +ip,+srccode +ip,+srcline,-time +iregs,+uregs
  +flags,+callindent +data_src,+weight,+ins_lat +insn,+insnlen +brstack,+synth,+ipc,+metric
  +phys_addr,+data_page_size,+code_page_size +cgroup,+retire_lat,+machine_pid,+vcpu
  event comm,event tid,event cpu,event period,event time,event comm,time,event,trace'

for perf in perf "$perf_6_12/usr/bin/perf"; do
  for options in --threads '--threads -z' '--per-thread --no-timestamp' '--overwrite -m 1' -s \
    '--call-graph dwarf,512' --tail-synthesize --sample-identifier '--namespaces --switch-events'; do
    # shellcheck disable=SC2086 # They are words.
    record $options "${mixed[@]}"
    agrees perf.data record "$options"
  done

  record -e '{faults,cpu-clock,cs}:S' -c 10
  agrees perf.data record :S
  text -F +metric && agrees text script -F +metric

  record --overwrite -m 1 -e faults -c 1
  expect 125 '*samples, in*' "*'perf.data': --strict*--overwrite*" "$forge_stat" analyze --strict perf.data

  "$perf" stat record -o perf.data -e task-clock,cs true 2>/dev/null
  text
  "$perf" stat record -e task-clock,cs true 2>/dev/null | cat >piped
  for file in perf.data piped text; do
    expect 125 '' '*perf stat report*' "$forge_stat" analyze "$file"
  done

  for chains in '' -g; do
    record $chains "${mixed[@]}" -k mono -d -W --phys-data --data-page-size --code-page-size \
      -I --user-regs --all-cgroups --sample-cpu --switch-events
    for field in $fields; do
      # Finding the source of every frame takes long, and perf 6.1 lacks or crashes on a few fields.
      text -F "$field" --max-stack 2 || [[ $perf != perf ]] || continue
      agrees text script "$chains" -F "$field"
    done
    for option in -L --reltime --deltatime --ns '--header -I' \
      '-F -time,+misc --show-task-events --show-switch-events --show-mmap-events --show-round-events'; do
      # shellcheck disable=SC2086 # They are words.
      text $option
      agrees text script "$chains" "$option"
    done
  done

  window=$("$forge_stat" analyze perf.data | grep -o ' in .* s ')
  text --ns --reltime
  expect 0 "*$window*" '' "$forge_stat" analyze text
  text --deltatime
  expect 0 '*without times*' '*warning*--deltatime*' "$forge_stat" analyze text
  for option in --deltatime -F-time; do
    text $option
    expect 0 '' '*--sched has no report*their times*' "$forge_stat" analyze --sched --quiet text
    for needs in --skip=0 --timeline=t.json --trace-span=sched:sched_switch,sched:sched_switch; do
      expect 125 '' '*samples with times*' "$forge_stat" analyze "$needs" text
    done
  done
  text -F -trace
  expect 0 '' '*--sched has no report*their fields*' "$forge_stat" analyze --sched --quiet text
  expect 125 '' '*no fields of*sched_switch*' "$forge_stat" analyze --trace-by prev_pid text
  expect 0 '*' '*note*no fields of*sched_switch*' "$forge_stat" analyze --trace-by pid text
  text -F -event
  expect 125 '' '*with event names*' "$forge_stat" analyze text
done

echo 'a 7 [001] 1.0: gpu_scheduler:drm_sched_job:' >text
expect 0 '' '*--gpu has no report*their fields*' "$forge_stat" analyze --gpu --quiet text
echo 'a 7 [001] gpu_scheduler:drm_sched_process_job: fence=0x10 signaled' >text
expect 0 '' '*--gpu has no report*their times*' "$forge_stat" analyze --gpu --quiet text
expect 0 '*"duration_ns":*null*' '*' "$forge_stat" analyze --export-json - text
finish
