// Every function of the C interface, as a program that was written against a release calls it.

#define _GNU_SOURCE
#include <errno.h>
#include <forge_stat/forge_stat.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int failures = 0;

static void check(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, what);
  ++failures;
}
#define CHECK(condition) check((condition), #condition, __LINE__)

static volatile long* watched;

static void store(long times) {
  while (times-- > 0) *watched = times;
}

static uint64_t value_of(forge_stat_counters* counters, size_t event) {
  uint64_t value = UINT64_MAX;
  forge_stat_value(forge_stat_read(counters), event, &value);
  return value;
}

static void check_counting(void) {
  const forge_stat_options options = {.metrics = "half='mem:0x10000000:w:u'/2,none=task-clock:u/0"};
  forge_stat_counters* counters =
      forge_stat_open("<mem:0x10000000:w:u,user_time,max_rss>", &options);
  CHECK(counters != NULL);
  if (counters == NULL) return;

  uint64_t value = 77;
  const forge_stat_results* results = forge_stat_read(counters);
  CHECK(forge_stat_value(results, 0, &value) == FORGE_STAT_NOT_COUNTED && value == 77);
  CHECK(isnan(forge_stat_running_share(results, 0)));
  CHECK(isnan(forge_stat_get_metric(counters, 0)->value));

  store(5);
  forge_stat_start(counters);
  store(30);
  CHECK(value_of(counters, 0) == 30);
  store(12);
  forge_stat_stop(counters);
  store(5);
  results = forge_stat_read(counters);
  CHECK(forge_stat_value(results, 0, &value) == FORGE_STAT_COUNTED && value == 42);
  CHECK(forge_stat_running_share(results, 0) == 1 && forge_stat_scale(results, 0) == 1);
  CHECK(strcmp(forge_stat_name(results, 1), "user_time") == 0);
  CHECK(strcmp(forge_stat_unit(results, 1), "ns") == 0 && *forge_stat_reason(results, 1) == 0);
  CHECK(forge_stat_value(results, 2, &value) == FORGE_STAT_NOT_SUPPORTED && value == 42);
  CHECK(strstr(forge_stat_reason(results, 2), "peak") != NULL);

  const size_t past = forge_stat_event_count(results);
  CHECK(past == 4 && forge_stat_name(results, past) == NULL);
  CHECK(forge_stat_value(results, past, &value) == FORGE_STAT_NOT_SUPPORTED);

  const forge_stat_metric* half = forge_stat_get_metric(counters, 0);
  CHECK(strcmp(half->name, "half") == 0 && half->value == 21 && half->level == 0);
  CHECK(isnan(forge_stat_get_metric(counters, 1)->value));
  CHECK(forge_stat_get_metric(counters, 2) == NULL);
  CHECK(strstr(forge_stat_text(counters), " 42      mem:0x10000000:w:u\n") != NULL);
  CHECK(strstr(forge_stat_note(counters, 0), "task-clock:u") != NULL);
  CHECK(forge_stat_note(counters, 99) == NULL);

  forge_stat_reset(counters);
  CHECK(value_of(counters, 0) == UINT64_MAX);
  forge_stat_close(counters);
}

static void* store_on_thread(void* unused) {
  CHECK(*forge_stat_error() == 0);
  store(9);
  return unused;
}

static void check_targets(void) {
  const forge_stat_options options = {.target = FORGE_STAT_THIS_PROCESS};
  forge_stat_counters* process = forge_stat_open("mem:0x10000000:w:u", &options);
  forge_stat_counters* thread = forge_stat_open("mem:0x10000000:w:u", NULL);
  forge_stat_start(process);
  forge_stat_start(thread);
  pthread_t other;
  pthread_create(&other, NULL, store_on_thread, NULL);
  pthread_join(other, NULL);
  CHECK(value_of(process, 0) == 9 && value_of(thread, 0) == 0);
  forge_stat_close(process);
  forge_stat_close(thread);
}

static void check_refusal(const char* events, forge_stat_options options, int code,
                          const char* cause) {
  errno = 0;
  CHECK(forge_stat_open(events, &options) == NULL && errno == code);
  check(strstr(forge_stat_error(), cause) != NULL, forge_stat_error(), __LINE__);
}

int main(void) {
  watched = mmap((void*)0x10000000, 4096, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
  const forge_stat_options none = {0};
  check_refusal("no-such-event", none, EINVAL, "no-such-event");
  check_refusal(NULL, none, EINVAL, "event");
  check_refusal("faults", (forge_stat_options){.metrics = "x=("}, EINVAL, "bad formula");
  check_refusal("faults", (forge_stat_options){.topdown_level = -1}, EINVAL, "level");
  check_refusal("faults", (forge_stat_options){.target = 9}, EINVAL, "target");
  check_refusal("faults", (forge_stat_options){.target = FORGE_STAT_CPUS, .cpus = "x"}, EINVAL,
                "list of CPUs");
  check_refusal("faults", (forge_stat_options){.target = FORGE_STAT_PROCESS, .id = 0x7fffffff},
                ESRCH, "2147483647");
  check_counting();
  check_targets();
  forge_stat_close(NULL);
  puts(forge_stat_version());
  return failures > 0;
}
