# shellcheck shell=bash
echo "LTTng: the summary of a made-up trace of a million events (median wall time)"
# shellcheck source=bench/recordings.sh disable=SC2154 # scripts/bench sets root.
source "$root/bench/recordings.sh"

ctf=$root/build/recordings/lttng-1000000
if [[ ! -d $ctf ]]; then
  "$root/bench/ctf_trace.py" "$ctf.part" 1000000
  mv "$ctf.part" "$ctf"
fi

race 3 0 \
  "analyze" forge-stat analyze --strict "$ctf" ::: \
  "babeltrace2" babeltrace2 "$ctf"
target "analyze" "babeltrace2" most 1

peak_memory "babeltrace2" babeltrace2 "$ctf"
peak_memory "analyze" forge-stat analyze "$ctf"
# That is the peak of the larger of two processes, so 8 MiB are left for the other.
memory_target "analyze" $((56 * 1024))
