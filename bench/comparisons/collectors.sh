# shellcheck shell=bash disable=SC2004 # median_ns, from scripts/bench, is indexed by names.
# The workloads report their own time, so no observer's start or end counts against them.

# own_times WORKLOAD NAME OBSERVER [NAME OBSERVER]...: keeps the median time of one operation under
# each observer in median_ns[NAME]. An observer is the words that go before the workload.
own_times() {
  local work=$1 scratch round index name observer
  local -a all=("${@:2}")
  scratch=$(mktemp -d)
  for ((round = 0; round < ${RUNS:-5}; round++)); do
    for ((index = 0; index < ${#all[@]}; index += 2)); do
      observer=${all[index + 1]//SCRATCH/$scratch}
      eval "$observer $work" 2>/dev/null |
        awk '$2 == "usecs/op" { print $1 * 1000 }' >>"$scratch/$index"
    done
  done
  for ((index = 0; index < ${#all[@]}; index += 2)); do
    name=${all[index]}
    [[ -s $scratch/$index ]] || die "the workload gave no time under '$name'"
    median_ns[$name]=$(sort -n "$scratch/$index" |
      awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }')
    printf '  %-24s %9.0f ns\n' "$name" "${median_ns[$name]}"
  done
  rm -r "$scratch"
}

# bpftrace_around COMMAND...: a histogram of the time of each system call of that command.
bpftrace_around() {
  # shellcheck disable=SC2016 # These are bpftrace's variables.
  bpftrace -q -c "$(command -v "$1") ${*:2}" -e '
    tracepoint:raw_syscalls:sys_enter /pid == cpid/ { @since[tid] = nsecs; }
    tracepoint:raw_syscalls:sys_exit /@since[tid]/ {
      @ns[args->id] = hist(nsecs - @since[tid]); delete(@since[tid]); }'
}

collectors() {
  local name
  echo "Collectors: one round trip of perf bench sched pipe on one CPU (median)"
  own_times "taskset -c 0 perf bench sched pipe -l ${LOOPS:-200000}" \
    bare '' \
    --sched 'forge-stat --sched --collector bpf --' \
    samples 'forge-stat --sched --collector samples --' \
    'sched record' 'perf sched record -o SCRATCH/perf.data --' \
    '-n --sched' 'forge-stat -n --sched --collector bpf --' \
    '-n samples' 'forge-stat -n --sched --collector samples --' \
    'only counting' 'forge-stat --' \
    'perf stat' 'perf stat --'
  target --sched bare most 1.25
  target samples 'sched record' most 1
  # The same without the default counters, which cost each switch too.
  target '-n --sched' bare most 1.25
  target '-n samples' 'sched record' most 1

  echo "Collectors: one call of getppid (median)"
  own_times "perf bench syscall basic -l ${LOOPS:-500000}" \
    bare '' \
    --syscalls 'forge-stat --syscalls --collector bpf --' \
    'trace -s' 'perf trace -s --' \
    bpftrace bpftrace_around
  for name in --syscalls 'trace -s' bpftrace; do
    median_ns[+$name]=$(awk -v a="${median_ns[$name]}" -v b="${median_ns[bare]}" 'BEGIN { print a - b }')
  done
  target +--syscalls '+trace -s' most 0.5
  target +--syscalls +bpftrace most 1

  echo "Collectors: from start to exit around true (median wall time)"
  race 20 200 \
    bare true ::: \
    --sched forge-stat --sched -- true ::: \
    samples forge-stat --sched --collector samples -- true ::: \
    'sched record' perf sched record -o /dev/null -- true
  median_ns['150 ms']=150000000
  target --sched '150 ms' most 1
}

if forge-stat --sched --collector bpf -- true 2>/dev/null; then
  collectors
else
  echo "Collectors: skipped, because BPF cannot be used here. forge-stat check says why."
fi
