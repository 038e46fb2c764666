# shellcheck shell=bash disable=SC2154 # scripts/bench sets root.
echo "Library: four software events on the calling thread, unless named otherwise (median ns)"

declare -A skipped=()

# measure FILTER REPETITIONS: many short repetitions in random order, so that a change in the
# machine's speed falls on all the contestants alike.
measure() {
  local results=$root/build/bench/library.csv name ns cause
  quietly measuring overhead --benchmark_filter="$1" --benchmark_repetitions="${RUNS:-$2}" \
    --benchmark_min_time=0.02 --benchmark_enable_random_interleaving=true \
    --benchmark_out="$results" --benchmark_out_format=csv || die "the benchmarks failed"
  # A median comes after its repetitions, and replaces them. A lone repetition has none.
  while IFS=, read -r name _ ns _ _ _ _ _ _ cause; do
    if [[ -n $ns ]]; then median_ns[${name%_median}]=$ns; else skipped[${name%/*}]=$cause; fi
  done < <(grep '^"' "$results" | tr -d '"')
}

print_family() {
  local contestant ns
  printf '  %-24s' "$1"
  for contestant in forge_stat syscall libperf; do
    ns=${median_ns[$1/$contestant]-}
    if [[ -n $ns ]]; then LC_ALL=C printf ' %12.0f' "$ns"; else printf ' %12s' -; fi
  done
  echo "${skipped[$1]:+   ${skipped[$1]}}"
}

measure -GroupRead/ 15
measure GroupRead/ 101
printf '  %-24s %12s %12s %12s\n' '' forge_stat syscall libperf
for family in $(overhead --benchmark_list_tests | awk -F/ '!seen[$1]++ { print $1 }'); do
  print_family "$family"
done
if [[ -v median_ns[GroupRead/forge_stat] ]]; then
  target GroupRead/forge_stat GroupRead/syscall most 1.05
  [[ ! -v median_ns[GroupRead/libperf] ]] || target GroupRead/libperf GroupRead/forge_stat least 2.5
fi
