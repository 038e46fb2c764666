// The system calls' programs. They run for every task on the machine.
#pragma once

#include "collect/programs/common.h"

#define DEEPEST_CGROUP 32

// Whether the task is in a cgroup among the targets, or below one, in perf_event's hierarchy.
__noinline int is_in_cgroups(__u64 address) {
  if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id)) return 0;
  struct task_struct* task = (void*)address;
  struct cgroup_subsys_state** all =
      (void*)BPF_CORE_READ(task, cgroups) + bpf_core_field_offset(struct css_set, subsys);
  struct cgroup_subsys_state* level = 0;
  bpf_probe_read_kernel(&level, sizeof(level),
                        all + bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id));
  for (int depth = 0; depth < DEEPEST_CGROUP && level; ++depth) {
    if (target_choice(TARGET_CGROUP + BPF_CORE_READ(level, cgroup, kn, id))) return 1;
    level = BPF_CORE_READ(level, parent);
  }
  return 0;
}

static __always_inline int is_32_bit(struct task_struct* task) {
  if (settings.arm64) return (task->thread_info.flags & ARM64_FLAG_32_BIT) != 0;
  return bpf_core_field_exists(task->thread_info.status) &&
         (task->thread_info.status & X86_STATUS_COMPAT) != 0;
}

static __always_inline __u32 call_of(struct task_struct* task, int number) {
  return (number < 0 || number == NO_CALL ? NEGATIVE_CALL : number) |
         (is_32_bit(task) ? CALL_32_BIT : 0);
}

static __always_inline int number_in(struct pt_regs* registers) {
  return bpf_core_field_exists(registers->orig_ax) ? BPF_CORE_READ(registers, orig_ax)
                                                   : BPF_CORE_READ(registers, syscallno);
}

static __always_inline int is_left_out(struct task_struct* task) {
  return (settings.some_cpus && !target_choice(TARGET_CPU + bpf_get_smp_processor_id())) ||
         (settings.some_cgroups && !is_in_cgroups(address_of(task)));
}

// Interrupts are on in these programs, so each marks its CPU while it reads the window and adds.
static __always_inline struct bpf_cpu* enter_program(void) {
  struct bpf_cpu* cpu = cpu_at(bpf_get_smp_processor_id());
  if (cpu) {
    FRESH(cpu->in_program) = 1;
  } else {
    lose(LOSS_SUMS);
  }
  return cpu;
}

SEC("tp_btf/sys_enter")
int syscall_enter(__u64* arguments) {
  if (!globals.is_open) return 0;
  struct task_struct* current = bpf_get_current_task_btf();
  struct bpf_task* task = task_at(address_of(current));
  if (!task || task->chosen != CHOSEN) return 0;
  if (is_left_out(current)) return task->call_since = task->in_call = 0;
  struct bpf_cpu* cpu = enter_program();
  if (!cpu) return 0;
  const __u64 now = now_if_open();
  if (now) {
    if (task->call_since < globals.opened_at) {
      // Its first call in this window.
    } else if (task->in_call) {
      ++cpu->unpaired;
    } else {
      note_gap(cpu, task, now);
    }
    copy_name(task, current);
    task->call = call_of(current, arguments[1]);
    task->call_since = now;
    task->in_call = 1;
  }
  barrier();
  FRESH(cpu->in_program) = 0;
  return 0;
}

SEC("tp_btf/sys_exit")
int syscall_exit(__u64* arguments) {
  if (!globals.is_open) return 0;
  struct task_struct* current = bpf_get_current_task_btf();
  struct bpf_task* task = task_at(address_of(current));
  if (!task || task->chosen != CHOSEN) return 0;
  if (task->call_since < globals.opened_at) {
    // The call began before the window and does not count, but the time until the next one does.
    if (is_left_out(current)) return 0;
    copy_name(task, current);
    task->call = call_of(current, number_in((void*)arguments[0]));
    task->in_call = 0;
    task->call_since = now_if_open();
    return 0;
  }
  struct bpf_cpu* cpu = enter_program();
  if (!cpu) return 0;
  const __u64 now = now_if_open();
  if (now && !task->in_call) {
    ++cpu->unpaired;
    task->call_since = now;
  } else if (now) {
    const __u32 number = bpf_get_smp_processor_id();
    const __u64 ns = now - task->call_since;
    const long result = task->call & CALL_32_BIT ? (int)arguments[1] : (long)arguments[1];
    add_to_sum(number, task->call, KIND_AND_DETAIL(SUM_CALLS, bucket_of(ns)), ns, task);
    if (result < 0 && result >= -LAST_ERRNO)
      add_to_sum(number, task->call, KIND_AND_DETAIL(SUM_ERRORS, -result), 0, 0);
    task->in_call = 0;
    task->call_since = now;
  }
  barrier();
  FRESH(cpu->in_program) = 0;
  return 0;
}

// A task that a signal ends makes no last call.
static __always_inline void end_gap(const struct bpf_task* task) {
  struct bpf_cpu* cpu = cpu_at(bpf_get_smp_processor_id());
  if (cpu && !task->in_call && task->call_since >= globals.opened_at)
    note_gap(cpu, task, now_if_open());
}
