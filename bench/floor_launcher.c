// The least that any program must do to count four software events around a command.

#define _GNU_SOURCE
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EVENT_COUNT 4

static const uint64_t kEvents[EVENT_COUNT] = {
    PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS,
    PERF_COUNT_SW_PAGE_FAULTS};

static void check(int worked, const char* what) {
  if (worked) return;
  perror(what);
  exit(125);
}

static int open_event(uint64_t config, pid_t pid) {
  struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                 .size = sizeof attr,
                                 .config = config,
                                 .disabled = 1,
                                 .inherit = 1,
                                 .enable_on_exec = 1};
  long fd = syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
  if (fd < 0 && errno == EACCES) {
    attr.exclude_kernel = 1;
    fd = syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
  }
  check(fd >= 0, "perf_event_open");
  return (int)fd;
}

static void exec_when_released(const int gate[2], char** command) {
  char byte = 0;
  close(gate[1]);
  if (read(gate[0], &byte, 1) == 1) execvp(command[0], command);
  _exit(127);
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fputs("usage: floor_launcher COMMAND...\n", stderr);
    return 125;
  }
  int gate[2];
  check(pipe(gate) == 0, "pipe");
  const pid_t child = fork();
  check(child >= 0, "fork");
  if (child == 0) exec_when_released(gate, argv + 1);

  int fds[EVENT_COUNT];
  for (int i = 0; i < EVENT_COUNT; ++i) fds[i] = open_event(kEvents[i], child);
  int status = 0;
  check(write(gate[1], "", 1) == 1, "write");
  check(waitpid(child, &status, 0) == child, "waitpid");

  uint64_t counts[EVENT_COUNT];
  for (int i = 0; i < EVENT_COUNT; ++i) check(read(fds[i], &counts[i], sizeof *counts) > 0, "read");
  fprintf(stderr, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", counts[0], counts[1],
          counts[2], counts[3]);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
