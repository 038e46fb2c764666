// The little of the kernel that the programs need. libbpf finds the real offset of each field in
// the running kernel's BTF, so the order and the gaps here mean nothing.
#pragma once

// libbpf's headers expect these. The kernel's own would tie the object to one architecture.
typedef unsigned char __u8;
typedef unsigned short __u16, __be16;
typedef unsigned int __u32, __be32, __wsum;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;

#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

enum { MAP_HASH = 1, MAP_ARRAY = 2, MAP_RING = 27 };
enum { UPDATE_IF_ABSENT = 1 };
enum { RING_BYTES_WAITING = 0, RING_QUIETLY = 1, RING_AND_WAKE = 2 };
enum { TASK_UNINTERRUPTIBLE = 0x2, TASK_DEAD = 0x80, TASK_NOLOAD = 0x400 };
enum { TASK_RTLOCK_WAIT = 0x1000, TASK_FROZEN = 0x8000 };
enum { X86_STATUS_COMPAT = 0x2, ARM64_FLAG_32_BIT = 1 << 22 };
enum { LAST_ERRNO = 4095 };

enum cgroup_subsys_id { perf_event_cgrp_id };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_info {
  unsigned long flags;
  __u32 status;
  __u32 cpu;
};

struct pt_regs {
  unsigned long orig_ax;  // On x86,
  int syscallno;          // and on arm64.
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct kernfs_node {
  __u64 id;
};

struct cgroup {
  struct kernfs_node* kn;
};

struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};

struct css_set {
  struct cgroup_subsys_state* subsys[1];
};

struct task_struct {
  struct thread_info thread_info;
  int pid;
  int tgid;
  char comm[16];
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct css_set* cgroups;
};

#pragma clang attribute pop
