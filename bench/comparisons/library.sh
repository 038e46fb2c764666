# shellcheck shell=bash disable=SC2154 # scripts/bench sets root.
echo "Library: four software events on the calling thread, unless named otherwise (median ns)"

print_family() {
  local contestant ns
  printf '  %-24s' "$1"
  for contestant in forge_stat syscall libperf; do
    ns=${median_ns[$1/$contestant]-}
    if [[ -n $ns ]]; then LC_ALL=C printf ' %12.0f' "$ns"; else printf ' %12s' -; fi
  done
  echo "${skipped[$1]:+   ${skipped[$1]}}"
}

measure '-(GroupRead|Markers)/' 15
measure GroupRead/ 101
printf '  %-24s %12s %12s %12s\n' '' forge_stat syscall libperf
for family in $(overhead --benchmark_list_tests | awk -F/ '$1 != "Markers" && !seen[$1]++ { print $1 }'); do
  print_family "$family"
done
if [[ -v median_ns[GroupRead/forge_stat] ]]; then
  target GroupRead/forge_stat GroupRead/syscall most 1.05
  target GroupRead/c GroupRead/syscall most 1.05
  [[ ! -v median_ns[GroupRead/libperf] ]] || target GroupRead/libperf GroupRead/forge_stat least 2.5
fi
