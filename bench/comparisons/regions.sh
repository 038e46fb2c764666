# shellcheck shell=bash disable=SC2154 # scripts/bench sets median_ns.
echo "Marked regions: an empty call, against two bare reads of the same four software events"

# cost NAME: prints the median of a benchmark.
cost() { LC_ALL=C printf '  %-24s %9.1f ns\n' "$1" "${median_ns[$2]}"; }

measure Markers/forge_stat 15
cost "both markers, unused" Markers/forge_stat
median_ns[unused]=${median_ns[Markers/forge_stat]} median_ns[5 ns]=5
target unused "5 ns" most 1

measure Markers/ 101 forge-stat --regions --strict -e '{task-clock,page-faults,minor-faults,major-faults}:u' --
cost "both markers" Markers/forge_stat
cost "two bare reads" Markers/syscall
target Markers/forge_stat Markers/syscall most 1.2
