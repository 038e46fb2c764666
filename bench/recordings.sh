# shellcheck shell=bash disable=SC2154 # scripts/bench sets root.
# For the comparisons that read recordings.

# sched_recording LOOPS: prints the path of a recording of `perf bench sched pipe`, made only once.
sched_recording() {
  local file=$root/build/recordings/sched-pipe-$1.data
  if [[ ! -f $file ]]; then
    mkdir -p "${file%/*}"
    quietly recording perf sched record -o "$file.part" -- perf bench sched pipe -l "$1" ||
      die "could not record the scheduler, which needs root"
    mv "$file.part" "$file"
  fi
  echo "$file"
}

# peak_memory NAME COMMAND...: prints its peak resident size, and keeps it in peak_kib[NAME].
declare -gA peak_kib
peak_memory() {
  local report=$root/build/recordings/peak
  command time -f %M -o "$report" "${@:2}" >/dev/null 2>&1
  peak_kib[$1]=$(<"$report")
  printf '  %-24s %9d KiB\n' "$1" "${peak_kib[$1]}"
}

# memory_target NAME MOST_KIB
memory_target() {
  local verdict=met
  ((${peak_kib[$1]} <= $2)) || verdict=MISSED
  printf '  %-24s %9d KiB target: at most %d, %s\n' "$1" "${peak_kib[$1]}" "$2" "$verdict"
}
