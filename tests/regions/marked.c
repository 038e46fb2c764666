// A program with marked regions whose counts are known. Each argument is a step:
//   +NAME  -NAME  begin and end a region
//   callN  faultN  storeN  make N system calls, page faults, or stores to one address
//   spinN  use N milliseconds of CPU time
//   xN ... ;  repeat the steps N times;  threadsN ... ;  on N threads;  fork ... ;  in a child
//   crash  quit  thread-exit  close-all  fill-descriptors  switch-off  print-maps  name:NAME  errno
//   marked-close  other-thread
// On arm64, `nops` has regions of exactly 0, 1, 100 and 5000 instructions.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <forge_stat/forge_stat.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kPageBytes = 4096, kMostPages = 1 << 16, kMostThreads = 512 };

static volatile long* watched;
static _Thread_local volatile char* fresh_pages;
static pthread_barrier_t all_done;
static int marks_close;

static void run(char** step);

static int has_number(const char* step, const char* prefix, long* number) {
  const size_t size = strlen(prefix);
  if (strncmp(step, prefix, size) != 0) return 0;
  *number = strtol(step + size, NULL, 10);
  return 1;
}

static char** end_of_block(char** step) {
  for (int depth = 1; step[1] != NULL;) {
    ++step;
    if (**step == 'x' || strncmp(*step, "threads", 7) == 0 || strcmp(*step, "fork") == 0) ++depth;
    if (**step == ';' && --depth == 0) break;
  }
  return step;
}

static void get_fresh_pages(void) {
  void* pages = mmap(NULL, (size_t)kMostPages * kPageBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  madvise(pages, (size_t)kMostPages * kPageBytes, MADV_NOHUGEPAGE);
  fresh_pages = pages;
}

static void* run_thread(void* step) {
  get_fresh_pages();
  run(step);
  return NULL;
}

// They all stay alive until the last is done, unless one exits by itself.
static void* run_thread_and_wait(void* step) {
  run_thread(step);
  pthread_barrier_wait(&all_done);
  return NULL;
}

static void run_threads(long count, char** step) {
  pthread_t threads[kMostThreads];
  int exit_early = 0;
  for (char** each = step; each != end_of_block(step - 1); ++each)
    exit_early = exit_early || strcmp(*each, "thread-exit") == 0;
  pthread_barrier_init(&all_done, NULL, (unsigned)count);
  for (long i = 0; i < count; ++i)
    pthread_create(&threads[i], NULL, exit_early ? run_thread : run_thread_and_wait, (void*)step);
  for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void run_child(char** step) {
  const pid_t child = fork();
  if (child == 0) {
    run_thread((void*)step);
    _exit(0);
  }
  waitpid(child, NULL, 0);
}

static long cpu_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void spin(long milliseconds) {
  for (const long until = cpu_microseconds() + 1000 * milliseconds; cpu_microseconds() < until;) {
    for (volatile int i = 0; i < 100000; i = i + 1) {
    }
  }
}

// The names are in registers before the outer region begins, as they are in a loop.
#define NOPS(count) __asm__ volatile(".rept " #count "; nop; .endr")
#define REGION(name, count)      \
  forge_stat_region_begin(name); \
  NOPS(count);                   \
  forge_stat_region_end(name)

__attribute__((noinline)) static void run_nops(char* const* names) {
  const char* volatile all[] = {names[0], names[1], names[2], names[3], names[4]};
  const char* outer = all[0];
  const char* none = all[1];
  const char* one = all[2];
  const char* hundred = all[3];
  const char* many = all[4];
  forge_stat_region_begin(outer);
  REGION(none, 0);
  REGION(one, 1);
  NOPS(7);
  REGION(hundred, 100);
  REGION(many, 5000);
  forge_stat_region_end(outer);
  __asm__ volatile("");
}

// The markers call close() themselves, as they set up a thread.
int close(int fd) {
  if (marks_close) forge_stat_region_begin("close");
  const int result = (int)syscall(SYS_close, fd);
  if (marks_close) forge_stat_region_end("close");
  return result;
}

static void* mark_and_stay(void* barrier) {
  forge_stat_region_begin("other");
  forge_stat_region_end("other");
  pthread_barrier_wait(barrier);
  pause();
  return NULL;
}

static void start_other_thread(void) {
  static pthread_barrier_t marked;
  pthread_t thread = 0;
  pthread_barrier_init(&marked, NULL, 2);
  pthread_create(&thread, NULL, mark_and_stay, &marked);
  pthread_barrier_wait(&marked);
}

static void check_errno(void) {
  errno = EDOM;
  forge_stat_region_begin("errno");
  forge_stat_region_end("errno");
  if (errno != EDOM) _exit(9);
}

static void print_maps(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  if (maps == NULL) return;
  for (int each = fgetc(maps); each != EOF; each = fgetc(maps)) putchar(each);
  fclose(maps);
}

static void run_simple(const char* step) {
  static char* const names[] = {"outer", "none", "one", "hundred", "five thousand"};
  long count = 0;
  if (*step == '+') {
    forge_stat_region_begin(step + 1);
  } else if (*step == '-') {
    forge_stat_region_end(step + 1);
  } else if (has_number(step, "call", &count)) {
    while (count-- > 0) syscall(SYS_getppid);
  } else if (has_number(step, "fault", &count)) {
    for (; count > 0; --count, fresh_pages += kPageBytes) *fresh_pages = 1;
  } else if (has_number(step, "store", &count)) {
    while (count-- > 0) *watched = count;
  } else if (has_number(step, "spin", &count)) {
    spin(count);
  } else if (strncmp(step, "name:", 5) == 0) {
    prctl(PR_SET_NAME, step + 5);
  } else if (strcmp(step, "close-all") == 0) {
    for (int fd = 3; fd < 4096; ++fd) close(fd);
  } else if (strcmp(step, "fill-descriptors") == 0) {
    for (int opened = 0; opened < 4096 && open("/dev/urandom", O_RDONLY) >= 0;) ++opened;
  } else if (strcmp(step, "marked-close") == 0) {
    marks_close = 1;
    close(-1);
    marks_close = 0;
  } else if (strcmp(step, "other-thread") == 0) {
    start_other_thread();
  } else if (strcmp(step, "switch-off") == 0) {
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
  } else if (strcmp(step, "print-maps") == 0) {
    print_maps();
  } else if (strcmp(step, "crash") == 0) {
    raise(SIGKILL);
  } else if (strcmp(step, "quit") == 0) {
    _exit(0);
  } else if (strcmp(step, "thread-exit") == 0) {
    pthread_exit(NULL);
  } else if (strcmp(step, "nops") == 0) {
    run_nops(names);
  } else if (strcmp(step, "errno") == 0) {
    check_errno();
  } else {
    fprintf(stderr, "marked: unknown step '%s'\n", step);
    _exit(2);
  }
}

static void run(char** step) {
  for (long count = 0; *step != NULL && **step != ';'; ++step) {
    if (has_number(*step, "x", &count)) {
      while (count-- > 0) run(step + 1);
    } else if (has_number(*step, "threads", &count)) {
      run_threads(count, step + 1);
    } else if (strcmp(*step, "fork") == 0) {
      run_child(step + 1);
    } else {
      run_simple(*step);
      continue;
    }
    step = end_of_block(step);
  }
}

int main(int argc, char** argv) {
  watched = mmap((void*)0x10000000, kPageBytes, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
  // So that the code of the steps has been paged in before any region.
  char* warm_up[] = {"x1", "call1", "fault1", "store1", ";", NULL};
  run_thread((void*)warm_up);
  if (argc > 1) run(argv + 1);
  return 0;
}
