# shellcheck shell=bash disable=SC2004,SC2154 # scripts/bench sets root and median_ns.
ranks=${RANKS:-10000}
echo "Merging: the report on $ranks ranks, with eight events and two metrics (median wall time)"
# shellcheck source=bench/recordings.sh
source "$root/bench/recordings.sh"

job=$root/build/recordings/ranks
rm -rf "$job" && mkdir -p "$job"
forge-stat --quiet --export-json "$job.json" -M 'CPUs_utilized,per_ns=page-faults/task-clock' \
  -e '<user_time,system_time,duration_time,task-clock,page-faults>,cs,migrations,max_rss' -- true
python3 "$root/bench/make_ranks.py" "$job.json" "$job" "$ranks"
[[ $(forge-stat report -x, "$job" 2>/dev/null) == *"$((ranks * (ranks + 1) / 2)),ns,user_time,"* ]] ||
  die "the sum over the ranks is wrong"

race 5 0 \
  "report" forge-stat report "$job" ::: \
  "--per-rank" forge-stat report --per-rank "$job"
for name in report --per-rank; do
  verdict=met
  ((median_ns[$name] < 3000000000)) || verdict=MISSED
  printf '  %-24s %9d ms  target: under 3000, %s\n' "$name" $((median_ns[$name] / 1000000)) "$verdict"
done
peak_memory "report" forge-stat report "$job"
peak_memory "--per-rank" forge-stat report --per-rank "$job"
memory_target "report" $((256 * 1024))
memory_target "--per-rank" $((256 * 1024))
rm -rf "$job" "$job.json"
