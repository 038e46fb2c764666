# shellcheck shell=bash
echo "ftrace: the summary of a trace.dat with a million events (median wall time)"
# shellcheck source=bench/recordings.sh disable=SC2154 # scripts/bench sets root.
source "$root/bench/recordings.sh"

dat=$root/build/recordings/ftrace
mkdir -p "${dat%/*}"
for cpus in 8 1024; do
  "$root/bench/make_trace_dat.py" "$dat-$cpus.dat" 1000000 "$cpus"
  quietly compressing trace-cmd convert --file-version 7 --compression zstd \
    -i "$dat-$cpus.dat" -o "$dat-$cpus-zstd.dat" || die "trace-cmd could not compress a trace.dat"
done

race 3 0 \
  "analyze" forge-stat analyze "$dat-8.dat" ::: \
  "trace-cmd" trace-cmd report -i "$dat-8.dat" ::: \
  "analyze z" forge-stat analyze "$dat-8-zstd.dat" ::: \
  "trace-cmd z" trace-cmd report -i "$dat-8-zstd.dat"
target "trace-cmd" "analyze" least 10
target "trace-cmd z" "analyze z" least 10

peak_memory "trace-cmd" trace-cmd report -i "$dat-8.dat"
# --skip makes it merge the CPUs in order of time, and so hold pages of them all.
for kind in 8 8-zstd 1024 1024-zstd; do
  peak_memory "$kind" forge-stat analyze "$dat-$kind.dat"
  memory_target "$kind" $((64 * 1024))
  peak_memory "$kind, in order" forge-stat analyze --skip 0.000001 "$dat-$kind.dat"
  memory_target "$kind, in order" $((64 * 1024))
done
