// The maps, and what the scheduler's and the system calls' programs both do with them.
#pragma once

#include "collect/programs/kernel.h"
#include "collect/programs/maps.h"

const volatile struct bpf_settings settings = {};
struct bpf_globals globals = {};

#define FRESH(variable) (*(volatile typeof(variable)*)&(variable))

// The loader sets the sizes. Every entry is allocated in advance, because the scheduler's
// tracepoints hold locks under which allocating is not safe.
#define MAP(name, map_type, key_type, value_type) \
  struct {                                        \
    __uint(type, map_type);                       \
    __type(key, key_type);                        \
    __type(value, value_type);                    \
  } name SEC(".maps")
#define RING(name)          \
  struct {                  \
    __uint(type, MAP_RING); \
  } name SEC(".maps")

MAP(targets, MAP_HASH, __u64, __u32);
MAP(tasks, MAP_HASH, __u64, struct bpf_task);  // By address, which an exec does not change.
MAP(cpus, MAP_ARRAY, __u32, struct bpf_cpu);
MAP(stretches, MAP_ARRAY, __u32, struct bpf_stretch);
// The collector empties one while the programs fill the other.
MAP(sums_0, MAP_HASH, struct bpf_sum_key, struct bpf_sum);
MAP(sums_1, MAP_HASH, struct bpf_sum_key, struct bpf_sum);
RING(ended);  // Of struct bpf_task.
RING(bell);   // The collector polls only this, so it sleeps until there is much to fetch.

// To the verifier a cast leaves it a pointer, which a function that takes a number would refuse.
static __always_inline __u64 address_of(const struct task_struct* task) {
  __u64 address = (__u64)task;
  asm("%0 = -%0\n%0 = -%0" : "+r"(address));
  return address;
}

static __always_inline void lose(enum bpf_loss kind) {
  __sync_fetch_and_add(&globals.lost[kind], 1);
}

static __always_inline void ring_bell(void) {
  __u64 nothing = 0;
  if (bpf_ringbuf_query(&bell, RING_BYTES_WAITING) == 0)
    bpf_ringbuf_output(&bell, &nothing, sizeof(nothing), RING_AND_WAKE);
}

// 0 between windows. The second test keeps the time from being after the window's end.
static __always_inline __u64 now_if_open(void) {
  if (!FRESH(globals.is_open)) return 0;
  const __u64 now = bpf_ktime_get_ns();
  return FRESH(globals.is_open) ? now : 0;
}

static __always_inline struct bpf_cpu* cpu_at(__u32 number) {
  return bpf_map_lookup_elem(&cpus, &number);
}

// 64 buckets for each power of two, like those of analysis::Distribution.
static __always_inline __u32 bucket_of(__u64 value) {
  __u64 rest = value >> 7;
  __u64 shift = 0;
  // Without branches, each of which would double the verifier's work.
#pragma unroll
  for (int bits = 32; bits > 0; bits /= 2) {
    __u64 above = -(rest >> bits);
    barrier_var(above);
    const __u64 step = (above >> 63) * bits;
    shift += step;
    rest >>= step;
  }
  shift += rest;
  return (shift << 6) + (value >> shift);
}

#define KIND_AND_DETAIL(kind, detail) ((kind) | (__u32)(detail) << 16)

// Functions that are not static are verified once, rather than at each call.
// `task` is the one whose `since` or `call_since` says when the value began, if that matters.
__noinline int add_to_sum(__u32 owner, __u32 what, __u32 kind_and_detail, __u64 value,
                          const struct bpf_task* task) {
  const struct bpf_sum_key key = {owner, what, kind_and_detail, kind_and_detail >> 16};
  const __u32 side = FRESH(globals.side);
  // A lookup is inlined only where the map is a constant.
  struct bpf_sum* sum;
  if (side == 0) {
    sum = bpf_map_lookup_elem(&sums_0, &key);
    barrier_var(sum);  // Keeps the two calls apart.
  } else {
    sum = bpf_map_lookup_elem(&sums_1, &key);
  }
  struct bpf_sum first = {};
  struct bpf_sum* const kept = sum ?: &first;
  ++kept->count;
  kept->total += value;
  if (task && value >= kept->max) {
    kept->max = value;
    kept->max_at = key.kind == SUM_CALLS ? task->call_since : task->since;
    kept->max_serial = task->serial;
  }
  if (sum) return 0;
  if (bpf_map_update_elem(side == 0 ? (void*)&sums_0 : &sums_1, &key, &first, UPDATE_IF_ABSENT))
    lose(LOSS_SUMS);
  if (__sync_fetch_and_add(&globals.sums_used, 1) >= settings.sums_bell) ring_bell();
  return 0;
}

static __always_inline struct upid* upid_at(struct pid* pid, __u32 level) {
  return (void*)pid + bpf_core_field_offset(struct pid, numbers) +
         (__u64)level * bpf_core_type_size(struct upid);
}

// The task's id in the collector's pid namespace, or 0.
__noinline int id_of(__u64 address) {
  struct task_struct* task = (void*)address;
  if (globals.namespace_level == 0) return BPF_CORE_READ(task, pid);
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  if (BPF_CORE_READ(pid, level) < globals.namespace_level) return 0;
  struct upid* upid = upid_at(pid, globals.namespace_level);
  return (__u64)BPF_CORE_READ(upid, ns) == globals.pid_namespace ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline __u32 target_choice(__u64 key) {
  const __u32* choice = bpf_map_lookup_elem(&targets, &key);
  return choice ? *choice : NOT_CHOSEN;
}

// Adds the task if it is new, and looks for it among the targets.
__noinline int meet_task(__u64 address) {
  struct task_struct* task = (void*)address;
  struct bpf_task* known = bpf_map_lookup_elem(&tasks, &address);
  if (!known) {
    struct bpf_task fresh = {.serial = __sync_fetch_and_add(&globals.last_serial, 1) + 1,
                             .chosen = settings.everybody,
                             .pid = id_of((__u64)BPF_CORE_READ(task, group_leader)),
                             .tid = id_of(address)};
    bpf_core_read(fresh.comm, sizeof(fresh.comm), &task->comm);
    bpf_map_update_elem(&tasks, &address, &fresh, UPDATE_IF_ABSENT);
    known = bpf_map_lookup_elem(&tasks, &address);
    if (!known) {
      lose(LOSS_TASKS);
      return 0;
    }
  }
  if (known->generation < globals.run_generation) known->chosen = settings.everybody;
  known->generation = FRESH(globals.generation);
  if (known->chosen) return 0;
  const __u32 choice =
      target_choice(TARGET_THREAD + known->tid) ?: target_choice(TARGET_PROCESS + known->pid);
  if (choice) known->chosen = choice;
  return 0;
}

// Null if the map is full.
static __always_inline struct bpf_task* task_at(__u64 address) {
  struct bpf_task* task = bpf_map_lookup_elem(&tasks, &address);
  if (task && task->generation == globals.generation) return task;
  meet_task(address);
  return bpf_map_lookup_elem(&tasks, &address);
}

static __always_inline void copy_name(struct bpf_task* to, struct task_struct* from) {
  const __u64* words = (void*)from->comm;
  to->comm[0] = words[0];
  to->comm[1] = words[1];
}

static __always_inline void note_gap(struct bpf_cpu* cpu, const struct bpf_task* task, __u64 now) {
  if (now <= task->call_since || now - task->call_since <= cpu->extremes.gap_ns) return;
  cpu->extremes.gap_ns = now - task->call_since;
  cpu->extremes.gap_at = task->call_since;
  cpu->extremes.gap_serial = task->serial;
  cpu->extremes.gap_after = task->call;
}

// Hands the task over to the collector, and frees its entry.
__noinline int retire_task(__u64 address) {
  struct bpf_task* task = bpf_map_lookup_elem(&tasks, &address);
  if (!task) return 0;
  if (task->first_seen || task->chosen) {
    if (bpf_ringbuf_output(&ended, task, sizeof(*task), RING_QUIETLY)) lose(LOSS_ENDED);
    if (bpf_ringbuf_query(&ended, RING_BYTES_WAITING) >= settings.ended_bell) ring_bell();
  }
  bpf_map_delete_elem(&tasks, &address);
  return 0;
}
