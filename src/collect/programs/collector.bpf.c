// The BPF object: the programs that follow the life of tasks, and the one that takes orders.

#include "collect/programs/sched.h"
#include "collect/programs/syscalls.h"

// The kernel lets only programs whose licence is compatible with its own read its structures.
char licence[] SEC("license") = "Dual MIT/GPL";

// Unlike sched_process_fork, this also sees the threads that io_uring starts.
SEC("tp_btf/task_newtask")
int task_begins(__u64* arguments) {
  const __u64 address = address_of((void*)arguments[0]);
  retire_task(address);  // In case the end of the last task at this address went unseen.
  const struct bpf_task* parent = task_at(bpf_get_current_task());
  struct bpf_task* child = task_at(address);
  if (!parent || !child) return 0;
  // A target's id that is used again does not make a target.
  child->chosen = settings.everybody || (settings.inherit && parent->chosen);
  const __u64 now = settings.sched ? now_if_open() : 0;
  if (now) {
    note_seen(child, now);
    child->state = STATE_ASLEEP;
  }
  return 0;
}

SEC("tp_btf/sched_process_exec")
int task_execs(__u64* arguments) {
  struct task_struct* current = (void*)arguments[0];
  struct bpf_task* task = task_at(address_of(current));
  if (!task) return 0;
  if (task->chosen == CHOSEN_AT_EXEC) task->chosen = CHOSEN;
  task->tid = task->pid;
  copy_name(task, current);
  return 0;
}

// Loaded only for the system calls. The scheduler's programs follow a task to its last switch.
SEC("tp_btf/sched_process_exit")
int task_exits(__u64* arguments) {
  const __u64 address = address_of((void*)arguments[0]);
  struct bpf_task* task = bpf_map_lookup_elem(&tasks, &address);
  if (task) end_gap(task);
  if (settings.sched) return 0;
  if (task) task->died_in_window = globals.is_open;
  retire_task(address);
  return 0;
}

static long empty_queue(__u32 number, void* unused) {
  struct bpf_cpu* cpu = cpu_at(number);
  if (cpu) cpu->load = 0;
  return 0;
}

static __always_inline void book_so_far(struct bpf_cpu* cpu, struct task_struct* current) {
  if (globals.is_open) {
    book_running(cpu, current, bpf_ktime_get_ns());
  } else if (cpu->since >= globals.opened_at && cpu->since < globals.closed_at) {
    // The CPU may have switched since the window closed.
    *(cpu->running ? &cpu->busy_ns : &cpu->idle_ns) += elapsed(cpu->since, globals.closed_at);
    cpu->since = globals.closed_at;
    const __u64 address = cpu->running;
    struct bpf_task* task = bpf_map_lookup_elem(&tasks, &address);
    if (task && task->state == STATE_RUNNING) book(task, STATE_RUNNING, globals.closed_at);
  }
}

static __always_inline int settle(struct task_struct* current, int cuts) {
  struct bpf_cpu* cpu = cpu_at(bpf_get_smp_processor_id());
  if (!cpu) return 0;
  if (cpu->in_program) return 1;
  if (settings.sched && globals.opened_at) book_so_far(cpu, current);
  if (!cuts) return 0;
  cpu->cut = cpu->extremes;
  cpu->extremes = (struct bpf_extremes){globals.is_open ? length_of(cpu->load) : 0};
  return 0;
}

// It is never attached. The collector runs it, on any CPU by means of an interrupt. The
// scheduler's programs run with interrupts off, so none of them is then half done there.
SEC("raw_tp")
int control(__u64* arguments) {
  struct task_struct* current = bpf_get_current_task_btf();
  const __u64 order = arguments[0];
  if (order >= ORDER_SETTLE) return settle(current, order == ORDER_CUT);
  if (order == ORDER_NEW_RUN) {
    globals.run_generation = globals.generation + 1;
  } else if (order == ORDER_RETARGET) {
    struct pid* own = BPF_CORE_READ(current, thread_pid);
    globals.namespace_level = BPF_CORE_READ(own, level);
    struct upid* upid = upid_at(own, globals.namespace_level);
    globals.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
    ++globals.generation;
  } else if (order == ORDER_OPEN) {
    bpf_loop(settings.cpus, empty_queue, 0, 0);
    if (is_imbalanced(globals.balance)) globals.imbalance_ns += globals.closed_at;
    globals.balance = 0;
    globals.opened_at = bpf_ktime_get_ns();
    __sync_lock_test_and_set(&globals.is_open, 1);
  } else if (order == ORDER_CLOSE) {
    __sync_lock_test_and_set(&globals.is_open, 0);
    globals.closed_at = bpf_ktime_get_ns();
  } else {
    globals.sums_used = 0;
    __sync_lock_test_and_set(&globals.side, !globals.side);
    globals.swapped_at = bpf_ktime_get_ns();
  }
  return 0;
}
