# shellcheck shell=bash
echo "Profiling: the functions in a million samples, with stacks, of a build (median wall time)"
# shellcheck source=bench/recordings.sh disable=SC2154 # scripts/bench sets root.
source "$root/bench/recordings.sh"

# profile_recording NAME SAMPLES COMMAND...: prints the path of a recording of the command, which is
# repeated for as much CPU time as that many samples take at 25 kHz.
profile_recording() {
  local file=$root/build/recordings/profile-$1-$2.data
  mkdir -p "${file%/*}"
  # shellcheck disable=SC2016 # The inner shell expands these.
  quietly recording perf record -N -g -e cpu-clock -c 40000 -m 1024 -o "$file" -- \
    timeout --preserve-status "$(($2 / 25000 + 2))" \
    sh -c 'trap exit TERM; while :; do "$@"; done; :' sh "${@:3}" || [[ -s $file ]] ||
    die "could not record $1"
  echo "$file"
}

# describe_profile FILE
describe_profile() { forge-stat analyze --profile "$1" 2>/dev/null | sed -n 's/^ Profile/  Profile/p'; }

samples=${PROFILE_SAMPLES:-1000000}
whole=$(profile_recording build "$samples" \
  g++ -std=c++20 -O2 -I"$root/src" -I"$root/include" -c "$root/src/base/text.cpp" -o /dev/null)
describe_profile "$whole"
race 3 0 \
  "analyze --profile" forge-stat analyze --profile "$whole" ::: \
  "perf report" perf report --stdio -i "$whole"
target "perf report" "analyze --profile" least 5
peak_memory "perf report" perf report --stdio -i "$whole"
peak_memory "analyze --profile" forge-stat analyze --profile "$whole"

echo "Memory for a program with few stacks, however many samples there are"
steady=(awk 'BEGIN { for (i = 0; i < 3000000; ++i) sum += i }')
tenth=$(profile_recording steady $((samples / 10)) "${steady[@]}")
whole=$(profile_recording steady "$samples" "${steady[@]}")
describe_profile "$tenth"
describe_profile "$whole"
peak_memory "a tenth" forge-stat analyze --profile "$tenth"
peak_memory "all" forge-stat analyze --profile "$whole"
tenth_kib=${peak_kib["a tenth"]}
memory_target "all" $((tenth_kib * 5 / 4))
