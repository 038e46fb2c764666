// The scheduler's programs. They book time by the rules of analysis::SchedModel.
#pragma once

#include "collect/programs/common.h"

// The most sums that one wait adds to, which bounds the cost of a switch when queues are long.
#define MOST_HOLDERS 48

static __always_inline __u64 elapsed(__u64 from, __u64 to) { return to > from ? to - from : 0; }

static __always_inline __u64 length_of(__u64 load) {
  return (__s64)load < 0 ? 0 : load / LOAD_QUEUED + (load & LOAD_BUSY);
}

static __always_inline __u64 balance_of(__u64 load) {
  if (load & LOAD_IDLE) return BALANCE_IDLE;
  return (load & LOAD_BUSY) && (__s64)load >= (__s64)LOAD_QUEUED;
}

__noinline int change_load(__u32 number, __u64 change, __u64 now) {
  struct bpf_cpu* cpu = cpu_at(number);
  if (!cpu || change == 0) return 0;
  const __u64 before = __sync_fetch_and_add(&cpu->load, change);
  const __u64 after = before + change;
  if (length_of(after) > cpu->extremes.queue) cpu->extremes.queue = length_of(after);

  const __u64 shift = balance_of(after) - balance_of(before);
  if (shift == 0) return 0;
  const __u64 balance = __sync_fetch_and_add(&globals.balance, shift);
  const int was = is_imbalanced(balance);
  if (was != is_imbalanced(balance + shift))
    __sync_fetch_and_add(&globals.imbalance_ns, was ? now : -now);
  return 0;
}

struct holder_walk {
  __u64 from;
  __u64 to;
  __u32 waiter;
  __u32 cpu;
  __u32 newest;
};

// Goes one stretch back. Tasks that take turns are added up in a few slots first.
static long walk_stretch(__u32 back, struct holder_walk* walk) {
  const __u32 index = walk->cpu * STRETCHES_KEPT + (walk->newest - back) % STRETCHES_KEPT;
  const struct bpf_stretch* stretch = bpf_map_lookup_elem(&stretches, &index);
  struct bpf_cpu* here = cpu_at(bpf_get_smp_processor_id());
  if (!stretch || !here) return 1;
  const __u64 began = stretch->ns;
  const __u32 serial = stretch->serial;
  struct bpf_stretch* slot = &here->holders[serial % HOLDER_SLOTS];
  if (slot->serial != serial && slot->ns != 0) {
    add_to_sum(walk->waiter, slot->serial, SUM_HOLDER, slot->ns, 0);
    slot->ns = 0;
    ++here->evictions;
  }
  slot->serial = serial;
  slot->ns += elapsed(began > walk->from ? began : walk->from, walk->to);
  if (began < walk->to) walk->to = began;
  return began <= walk->from || here->evictions >= MOST_HOLDERS;
}

// Books who had that CPU while the task was in its queue.
__noinline int credit_holders(__u32 waiter, __u32 number, __u64 from, __u64 to) {
  struct bpf_cpu* cpu = cpu_at(number);
  if (!cpu || to <= from || cpu->since < globals.opened_at) return 0;
  if (cpu->stretch.ns <= from)
    return add_to_sum(waiter, cpu->stretch.serial, SUM_HOLDER, to - from, 0);

  struct bpf_cpu* here = cpu_at(bpf_get_smp_processor_id());
  if (!here) return 0;
  here->evictions = 0;
  struct holder_walk walk = {from, to, waiter, number, cpu->stretches};
  bpf_loop(STRETCHES_KEPT - 1, walk_stretch, &walk, 0);
#pragma unroll
  for (int i = 0; i < HOLDER_SLOTS; ++i) {
    struct bpf_stretch* slot = &here->holders[i];
    if (slot->ns != 0) add_to_sum(waiter, slot->serial, SUM_HOLDER, slot->ns, 0);
    slot->ns = 0;
  }
  return 0;
}

static __always_inline int is_queued(const struct bpf_task* task) {
  return task->queued_at >= globals.opened_at;
}

static __always_inline __u32 state_of(const struct bpf_task* task) {
  return task->since >= globals.opened_at ? task->state : STATE_UNKNOWN;
}

static __always_inline void note_seen(struct bpf_task* task, __u64 now) {
  if (task->first_seen == 0) task->first_seen = task->since = now;
}

static __always_inline void book(struct bpf_task* task, __u32 state, __u64 until) {
  const __u64 ns = elapsed(task->since, until);
  barrier_var(state);
  if (state < STATES) task->ns[state] += ns;
  task->since += ns;
}

// Takes the task out of its queue without booking anything, because an event about it is missing.
static __always_inline void forget_queue(struct bpf_task* task, __u64 now) {
  if (is_queued(task)) change_load(task->cpu, -LOAD_QUEUED, now);
  task->queued_at = 0;
}

// Books the task's stay in that CPU's queue. Gives 0 if a gap leaves it in doubt.
static __always_inline int book_stay(struct bpf_task* task, __u32 number, __u64 from, __u64 now) {
  struct bpf_cpu* cpu = cpu_at(number);
  if (!cpu || cpu->last_gap_at > from) return 0;
  __sync_fetch_and_add(&cpu->queued_ns, elapsed(from, now));
  if (task->chosen) credit_holders(task->serial, number, from, now);
  return 1;
}

static __always_inline void begin_stretch(struct bpf_cpu* cpu, __u32 number, __u64 address,
                                          __u32 serial, __u64 now) {
  const __u32 index = number * STRETCHES_KEPT + (cpu->stretches + 1) % STRETCHES_KEPT;
  struct bpf_stretch* kept = bpf_map_lookup_elem(&stretches, &index);
  cpu->stretch = (struct bpf_stretch){now, serial};
  if (kept) *kept = cpu->stretch;
  ++cpu->stretches;
  cpu->running = address;
  cpu->since = now;
}

static __always_inline __u64 load_for(const struct bpf_cpu* cpu, __u64 running) {
  return (running ? LOAD_BUSY : LOAD_IDLE) - (cpu->load & (LOAD_BUSY | LOAD_IDLE));
}

// The CPU runs a task that its last switch did not bring in. At the start of a window that task has
// been there from the start. Later, a switch is missing, and the time since the last is unknown.
__noinline int adopt_running(__u64 address, __u64 now) {
  const __u32 number = bpf_get_smp_processor_id();
  struct bpf_cpu* cpu = cpu_at(number);
  if (!cpu) return 0;
  if (cpu->since < globals.opened_at) {
    now = globals.opened_at;
  } else {
    ++cpu->gaps;
    cpu->last_gap_at = now;
    const __u64 expected = cpu->running;
    struct bpf_task* lost = bpf_map_lookup_elem(&tasks, &expected);
    if (lost && lost->state == STATE_RUNNING && lost->cpu == number) {
      lost->state = STATE_UNKNOWN;
      lost->woken_at = 0;
    }
  }
  __u32 serial = address ? UNKNOWN_SERIAL : 0;
  struct bpf_task* task = address ? task_at(address) : 0;
  if (task) {
    note_seen(task, now);
    forget_queue(task, now);
    book(task, STATE_UNKNOWN, now);
    task->state = STATE_RUNNING;
    task->woken_at = 0;
    task->cpu = number;
    serial = task->serial;
  }
  begin_stretch(cpu, number, address, serial, now);
  return change_load(number, load_for(cpu, address), now);
}

// Books the time of the CPU, and that of its running task, which it returns.
static __always_inline struct bpf_task* book_running(struct bpf_cpu* cpu,
                                                     struct task_struct* running, __u64 now) {
  const __u64 address = running->pid ? address_of(running) : 0;
  if (cpu->running != address || cpu->since < globals.opened_at) adopt_running(address, now);
  const __u64 ns = elapsed(cpu->since, now);
  cpu->since += ns;
  if (!address) {
    cpu->idle_ns += ns;
    return 0;
  }
  cpu->busy_ns += ns;
  struct bpf_task* task = task_at(address);
  if (!task) return 0;
  note_seen(task, now);
  book(task, state_of(task) == STATE_RUNNING ? STATE_RUNNING : STATE_UNKNOWN, now);
  copy_name(task, running);
  return task;
}

// Ends the task's sleep and its wait. Gives 1 if it was in this CPU's queue, which it leaves.
__noinline int switch_in(struct bpf_task* task, __u32 number, __u64 now) {
  if (!task) return 0;
  note_seen(task, now);
  const __u32 state = state_of(task);
  const __u64 woken_at = task->woken_at;
  int waited = state == STATE_WAITING;
  if (state != STATE_WAITING && state != STATE_RUNNING && woken_at >= globals.opened_at) {
    // A task that was woken before it had left the CPU has been waiting since it left.
    const __u64 slept = elapsed(task->since, woken_at);
    if (settings.syscalls && state != STATE_UNKNOWN && task->call_since >= globals.opened_at) {
      add_to_sum(task->serial, task->in_call ? task->call : NO_CALL,
                 state == STATE_ASLEEP ? SUM_ASLEEP : SUM_BLOCKED, slept, 0);
    }
    book(task, state, woken_at);
    waited = 1;
  }
  const int queued_here = is_queued(task) && task->cpu == number;
  if (!queued_here && is_queued(task)) {
    waited = 0;
    forget_queue(task, now);
  }
  if (waited && book_stay(task, number, queued_here ? task->queued_at : task->since, now)) {
    const __u64 ns = elapsed(task->since, now);
    if (task->chosen)
      add_to_sum(task->serial, 0, KIND_AND_DETAIL(SUM_WAITS, bucket_of(ns)), ns, task);
    book(task, STATE_WAITING, now);
  } else {
    book(task, STATE_UNKNOWN, now);
  }
  task->woken_at = task->queued_at = 0;
  task->cpu = number;
  task->state = STATE_RUNNING;
  ++task->switches_in;
  return queued_here;
}

static __always_inline __u32 state_after(int preempted, __u32 bits) {
  if (preempted || bits == 0) return STATE_WAITING;
  if (bits & (TASK_RTLOCK_WAIT | TASK_FROZEN)) return STATE_BLOCKED;
  return (bits & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE ? STATE_BLOCKED
                                                                               : STATE_ASLEEP;
}

SEC("tp_btf/sched_switch")
int sched_switch(__u64* arguments) {
  const int preempted = (__u8)arguments[0];
  struct task_struct* prev = (void*)arguments[1];
  struct task_struct* next = (void*)arguments[2];
  const __u32 bits = arguments[3];
  const int dies = !preempted && (bits & TASK_DEAD);
  const __u32 number = bpf_get_smp_processor_id();
  struct bpf_cpu* cpu = cpu_at(number);
  const __u64 now = now_if_open();
  if (now && !cpu) lose(LOSS_SUMS);
  if (now && cpu) {
    __u64 change = 0;
    struct bpf_task* task = book_running(cpu, prev, now);
    if (task) {
      const __u32 state = state_after(preempted, bits);
      forget_queue(task, now);
      if (state == STATE_WAITING) {
        task->queued_at = now;
        task->cpu = number;
        change = LOAD_QUEUED;
      }
      task->state = state;
      task->died_in_window = dies;
    }
    const __u64 address = next->pid ? address_of(next) : 0;
    __u32 serial = address ? UNKNOWN_SERIAL : 0;
    task = address ? task_at(address) : 0;
    if (task) {
      serial = task->serial;
      change -= LOAD_QUEUED * switch_in(task, number, now);
    }
    begin_stretch(cpu, number, address, serial, now);
    change_load(number, change + load_for(cpu, address), now);
  }
  if (dies) retire_task(address_of(prev));
  return 0;
}

__noinline int wake_task(__u64 address, __u32 number) {
  const __u64 now = now_if_open();
  struct bpf_task* task = now ? task_at(address) : 0;
  if (!task) return 0;
  note_seen(task, now);
  const __u32 state = state_of(task);
  if (state != STATE_RUNNING && state != STATE_WAITING) {
    // To be woken twice, it must have run in between.
    if (task->woken_at > task->since) task->state = STATE_UNKNOWN;
    forget_queue(task, now);
    task->cpu = number;
    task->queued_at = now;
    change_load(number, LOAD_QUEUED, now);
  }
  task->woken_at = now;
  return 0;
}

SEC("tp_btf/sched_waking")
int sched_waking(__u64* arguments) {
  struct task_struct* task = (void*)arguments[0];
  if (task->pid) wake_task(address_of(task), task->thread_info.cpu);
  return 0;
}

SEC("tp_btf/sched_wakeup_new")
int sched_wakeup_new(__u64* arguments) {
  struct task_struct* task = (void*)arguments[0];
  wake_task(address_of(task), task->thread_info.cpu);
  return 0;
}

SEC("tp_btf/sched_migrate_task")
int sched_migrate(__u64* arguments) {
  struct task_struct* moved = (void*)arguments[0];
  const __u32 from = moved->thread_info.cpu;
  const __u32 to = arguments[1];
  const __u64 now = now_if_open();
  struct bpf_task* task = now && from != to ? task_at(address_of(moved)) : 0;
  if (!task) return 0;
  note_seen(task, now);
  if (task->chosen) add_to_sum(task->serial, from, KIND_AND_DETAIL(SUM_MOVES, to), 0, 0);
  if (!is_queued(task)) return 0;
  const int known = task->cpu == from && book_stay(task, from, task->queued_at, now);
  forget_queue(task, now);
  if (!known) {
    task->state = STATE_UNKNOWN;
    task->woken_at = 0;
    return 0;
  }
  task->cpu = to;
  task->queued_at = now;
  change_load(to, LOAD_QUEUED, now);
  return 0;
}
