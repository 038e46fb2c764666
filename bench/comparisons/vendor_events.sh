# shellcheck shell=bash disable=SC2154 # scripts/bench sets root.
# Both programs see the sysfs and the identity of a Sapphire Rapids, which has one of the largest
# tables. Their system calls go to the real kernel, so without a PMU the vendor's events are looked
# up, encoded and refused.

# start_up_with STAT_ARGUMENT...
start_up_with() {
  echo "Start-up with the tables, against perf 6.12: $* (median wall time)"
  race 200 0 forge-stat forge-stat "$@" -- true ::: perf "$new_perf" stat "$@" -- true
  target perf forge-stat least 3
}

# Reading a damaged mapfile is an error, and no table can be found without reading it.
opens_no_table() {
  local verdict=met folder=$root/build/bench/damaged-tables
  mkdir -p "$folder/x86" && echo damaged >"$folder/x86/mapfile.csv"
  local run=(env FORGE_STAT_TABLES="$folder" "${on_spr[@]}" forge-stat)
  "${run[@]}" -- true &>/dev/null &&
    "${run[@]}" -M IPC -e cs,msr/tsc/,cpu/event=0x3c/,cpu/slots/,sched:sched_switch -- true &>/dev/null &&
    [[ $("${run[@]}" -e cs,mem_load_retired.l3_miss -- true 2>&1) == *mapfile.csv:1:* ]] ||
    verdict=MISSED
  echo "A run without a vendor's name: target: it opens no table, $verdict"
}

on_spr=("$root/tests/pretend/pretend.py" spr --names-only --)
if [[ $(uname -m) != x86_64 ]] || ! "${on_spr[@]}" true 2>/dev/null; then
  echo "Vendors' events: skipped, because pretending a CPU needs root on x86-64"
elif ! tables=$(kernel_tables) || ! new_perf=$("$root/scripts/lib/perf-6.12")/usr/bin/perf; then
  echo "Vendors' events: skipped, because the tables or perf 6.12 could not be fetched"
else
  (
    export FORGE_STAT_TABLES=$tables
    # shellcheck disable=SC2317 # race calls it.
    interleave() { "${on_spr[@]}" interleave "$@"; }
    start_up_with -e task-clock,mem_load_retired.l3_miss
    # Without a PMU, perf gives up on a metric whose events form a group.
    start_up_with -e task-clock -M tma_info_memory_l3mpki --metric-no-group
  )
  opens_no_table
fi
