// The layout of the maps, which the BPF programs and the collector share. All times are in
// nanoseconds, on the kernel's monotonic clock.
#pragma once

typedef unsigned char bpf_u8;
typedef unsigned int bpf_u32;
typedef __UINT64_TYPE__ bpf_u64;

// Fixed before the programs are loaded, so the verifier drops the code that is not needed.
struct bpf_settings {
  bpf_u32 cpus;        // One more than the highest number.
  bpf_u32 sums_bell;   // Ask to be drained when a map of sums has this many entries,
  bpf_u64 ended_bell;  // or when this many bytes of ended tasks wait.
  bpf_u8 sched;
  bpf_u8 syscalls;
  bpf_u8 everybody;  // All tasks are chosen.
  bpf_u8 inherit;    // A chosen task's offspring are chosen.
  bpf_u8 some_cpus;  // These two narrow the system calls.
  bpf_u8 some_cgroups;
  bpf_u8 arm64;
};

// The key of the map `targets` is one of these, plus an id.
#define TARGET_THREAD (1ULL << 60)
#define TARGET_PROCESS (2ULL << 60)
#define TARGET_CPU (3ULL << 60)
#define TARGET_CGROUP (4ULL << 60)
// Its value, and bpf_task.chosen.
enum bpf_choice { NOT_CHOSEN, CHOSEN, CHOSEN_AT_EXEC };

// What the collector asks of the program `control`.
enum bpf_order {
  ORDER_NEW_RUN,   // The tasks of earlier runs are no longer chosen.
  ORDER_RETARGET,  // `targets` has changed.
  ORDER_OPEN,      // These two begin and end a window.
  ORDER_CLOSE,
  ORDER_SWAP,  // Add to the other map of sums from now on.
  // On each CPU after any of the last three. It gives 1 if it interrupted one of our programs.
  ORDER_SETTLE,
  ORDER_CUT,  // The same, and the CPU's `extremes` begin anew.
};

enum bpf_loss { LOSS_TASKS, LOSS_SUMS, LOSS_ENDED, LOSS_KINDS };

struct bpf_globals {
  bpf_u64 opened_at;
  bpf_u64 closed_at;
  bpf_u64 pid_namespace;
  bpf_u32 namespace_level;
  bpf_u32 is_open;
  bpf_u32 side;            // Which map of sums is in use.
  bpf_u32 generation;      // Of `targets`.
  bpf_u64 run_generation;  // The first one of this run.
  bpf_u64 apart[11];       // All CPUs write what follows, so it gets cache lines of its own.

  bpf_u64 balance;  // How many CPUs are crowded, plus BALANCE_IDLE for each that is idle.
  // The ends of the periods with both kinds, less their starts. One that is going on has no end.
  bpf_u64 imbalance_ns;
  bpf_u64 lost[LOSS_KINDS];
  bpf_u64 swapped_at;
  bpf_u32 last_serial;
  bpf_u32 sums_used;
};

#define BALANCE_IDLE (1ULL << 32)
static inline int is_imbalanced(bpf_u64 balance) {
  const int crowded = (int)balance;  // Two CPUs that race can take it below 0 for a moment.
  return crowded > 0 && (long long)balance - crowded > 0;
}

enum bpf_state { STATE_UNKNOWN, STATE_RUNNING, STATE_WAITING, STATE_ASLEEP, STATE_BLOCKED, STATES };

#define CALL_32_BIT (1U << 31)
#define NEGATIVE_CALL (CALL_32_BIT - 1)
#define NO_CALL (CALL_32_BIT - 2)

// Only the CPU that switches the task writes its state and times. A waker leaves `woken_at`, and
// the sleep is divided from the wait at the next switch-in.
struct bpf_task {
  bpf_u8 state;
  bpf_u8 chosen;
  bpf_u8 in_call;
  bpf_u8 died_in_window;
  bpf_u32 serial;  // From 1. Unlike an id, it is not used again.
  bpf_u32 generation;
  int pid;  // These two in the collector's pid namespace, and 0 outside it.
  int tid;
  int cpu;  // Where it runs, or is queued.
  bpf_u64 comm[2];
  bpf_u64 first_seen;  // 0 until the scheduler has dealt with it in a window.
  bpf_u64 since;       // `ns` adds up to the time from first_seen to this.
  bpf_u64 ns[STATES];
  bpf_u64 woken_at;
  bpf_u64 queued_at;  // Before the window if it is in no queue.
  bpf_u64 switches_in;
  bpf_u64 call_since;  // Its last entry or return. Before the window if that is not known.
  bpf_u32 call;        // The last one's number, and perhaps CALL_32_BIT.
};

#define LOAD_BUSY 1ULL
#define LOAD_IDLE 2ULL
#define LOAD_QUEUED 4ULL  // For each task behind the running one.
#define HOLDER_SLOTS 8
#define UNKNOWN_SERIAL (~0U)  // Of a task for which there was no room.

// A stretch is the time between two switches.
struct bpf_stretch {
  bpf_u64 ns;      // When it began. In bpf_cpu.holders, a sum of lengths.
  bpf_u32 serial;  // 0 for idle.
};

struct bpf_extremes {
  bpf_u64 queue;
  bpf_u64 gap_ns;  // From a return to the same task's next call.
  bpf_u64 gap_at;
  bpf_u32 gap_serial;
  bpf_u32 gap_after;
};

struct bpf_cpu {
  bpf_u64 load;  // Other CPUs write these three too.
  bpf_u64 queued_ns;
  struct bpf_extremes extremes;
  struct bpf_extremes cut;  // Between the last two cuts.
  bpf_u64 running;          // The address of the task, or 0 for idle.
  bpf_u64 since;
  bpf_u64 busy_ns;
  bpf_u64 idle_ns;
  bpf_u64 gaps;
  bpf_u64 last_gap_at;
  struct bpf_stretch stretch;
  bpf_u32 stretches;
  bpf_u32 in_program;
  bpf_u64 unpaired;
  bpf_u64 apart[3];
  bpf_u64 evictions;  // These two are scratch space.
  struct bpf_stretch holders[HOLDER_SLOTS];
};

enum bpf_sum_kind {
  //             owner   what                 detail
  SUM_WAITS,    // task                       bucket
  SUM_HOLDER,   // task  the holder's serial
  SUM_MOVES,    // task  from                 to
  SUM_ASLEEP,   // task  call
  SUM_BLOCKED,  // task  call
  SUM_CALLS,    // CPU   call                 bucket
  SUM_ERRORS,   // CPU   call                 errno
};

// Each entry has one writer at a time, so adding to it needs no atomic operation.
struct bpf_sum_key {
  bpf_u32 owner;
  bpf_u32 what;
  unsigned short kind;
  unsigned short detail;
};

struct bpf_sum {
  bpf_u64 count;
  bpf_u64 total;
  bpf_u64 max;
  bpf_u64 max_at;
  bpf_u32 max_serial;  // These two are for SUM_WAITS and SUM_CALLS.
};

#define STRETCHES_KEPT 4096  // For each CPU.
