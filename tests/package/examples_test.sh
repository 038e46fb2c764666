#!/bin/bash
# examples/ builds against an installed copy that has been moved, and counts what it is known to do.
source "$(dirname "$0")/common.sh"
need_counting
install_and_move

# A copy cannot reach the rest of the source tree.
cp -r "$root/examples" source
must cmake -S source -B out -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_FLAGS="${strict[*]}" \
  -DCMAKE_C_FLAGS="${strict[*]}"
grep -qF "forge_stat_DIR:PATH=$prefix/" out/CMakeCache.txt || fail "another copy was found"
must cmake --build out -j 2

number='+( )+([0-9])'
if "$forge_stat" -x, -e cycles true 2>&1 | grep -q '^<not supported>'; then
  hardware='+( )<not supported>'
else
  hardware=$number
fi
expect 0 "$number ns   user_time
$hardware      cycles*
$hardware      instructions*" '' out/first_result

check_regions out/regions

expect 0 "*minor-faults$u*page-faults$u*100.000      minor_share*
100% of the faults needed no disk" '' out/metrics
expect 0 "page-faults$u: 100
max_rss: *" '' out/counting

expect 0 "thread 0:+( )100      page-faults$u
thread 1:+( )200      page-faults$u
thread 2:+( )300      page-faults$u" '' out/per_thread

server="One request to the server:
+( )500      page-faults$u?(
# note: *limited to user mode*)"
refused="$server
Left out: *perf_event_paranoid*"
if "$forge_stat" -a -e cpu-clock true 2>/dev/null; then
  # Each CPU's clock runs for at least the 100 ms, which is nine digits of nanoseconds.
  expect 0 "$server
All CPUs for 100 ms:
${number}[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9] ns   cpu-clock
$number      context-switches" '' out/other_targets
else
  expect 0 "$refused" '' out/other_targets
fi
if ((EUID == 0)) && [[ $(</proc/sys/kernel/perf_event_paranoid) == [12] ]]; then
  chmod a+rx "$work" out out/other_targets
  expect 0 "$refused" '' setpriv --reuid 65534 --regid 65534 --clear-groups out/other_targets
fi

# The first iteration's extra faults are spread over the rest, so these are only near.
must out/google_benchmark --benchmark_min_time=0.01 --benchmark_out=faults.json
expect 0 '4 64' '' python3 -c '
import json
runs = json.load(open("faults.json"))["benchmarks"]
print(*(round(run.get("page-faults") or run["page-faults:u"]) for run in runs))'

# The version file turns down what this version cannot stand in for.
mkdir newer
printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(newer NONE)' \
  'find_package(forge_stat 99 REQUIRED)' >newer/CMakeLists.txt
config=$(find "$prefix" -name forge_stat-config.cmake)
expect 1 '*' '*requested version "99"*version: +([0-9.])*' \
  cmake -S newer -B newer/out -Dforge_stat_DIR="${config%/*}"
finish
