#!/bin/bash
# What is installed, and plain compiler lines from pkg-config: a program, a shared library that has
# its own fmt, and a Google Benchmark.
source "$(dirname "$0")/common.sh"
need_counting
install_and_move

archive=$(find "$prefix" -name libforge_stat.a)
expect 0 '' '' diff -r "$root/include" "$prefix/include"
expect 0 '' '' cmp "$root/man/libforge_stat.3" "$prefix/share/man/man3/libforge_stat.3"
expect 1 '' '' grep -rlF -e "$root" -e "$build" -e "$work" "${archive%/*}"/{cmake,pkgconfig}

# libperf is under the GPL.
for file in "$archive" "$prefix/bin/forge-stat" "$prefix/libexec/forge-stat/perf"; do
  must nm "$file"
  expect 1 '' '' grep -E ' (libperf_|perf_(evsel|evlist|cpu_map|thread_map|mmap)__)' log
done

# Each further library would add to the start-up time of every run.
must readelf -d "$prefix/bin/forge-stat"
expect 1 '' '' grep -P 'NEEDED.*\[(?!libc\.so|ld-linux)' log

must nm -C "$archive"
grep -q ' fmt::forge_stat_copy::' log || fail "the archive has no copy of fmt"
expect 1 '' '' grep -P '\bfmt::(?!forge_stat_copy::)|\bnlohmann::| U pfm_' log

export PKG_CONFIG_PATH=${archive%/*}/pkgconfig
expect 0 "forge-stat $(pkg-config --modversion forge_stat)" '' "$forge_stat" --version
# shellcheck disable=SC2162 # pkg-config escapes the space in the prefix with a backslash.
read -a flags < <(pkg-config --cflags --libs forge_stat)
compile() { must "$cxx" -std=c++20 "${strict[@]}" "$@"; }

compile -O2 "$root/examples/regions.cpp" "${flags[@]}" -o regions
check_regions ./regions

# With the whole archive, every object must be position-independent and need nothing more.
compile -shared -fPIC "$package/plugin.cpp" -o plugin.so -Wl,-z,defs,-z,text \
  -Wl,--whole-archive "${flags[@]}" -Wl,--no-whole-archive -lfmt
expect 0 "300 faults
+( )300      page-faults$u
caught: *no-such-event*" '' python3 -c 'import ctypes; ctypes.CDLL("./plugin.so").report()'

compile "$package/adapter.cpp" "${flags[@]}" -lbenchmark -pthread -o adapter
must ./adapter --benchmark_out=adapter.json
expect 0 "plain 3.0 None
paused 3.0 None
plain/threads:2 3.0 None
paused/threads:2 3.0 None
idle 0.0 None
unsupported 3.0 max_rss: ?*" '' python3 -c '
import json
for run in json.load(open("adapter.json"))["benchmarks"]:
    stores = [value for name, value in run.items() if name.startswith("mem:")]
    assert not any(name.startswith("max_rss") for name in run), run
    print(run["name"].replace("/iterations:64", ""), *stores, run.get("label"))'
finish
