// Counts a stretch of a C program, and reads the counts.
// Build it with: cc counting.c $(pkg-config --cflags --libs forge_stat_c)

#define _DEFAULT_SOURCE
#include <forge_stat/forge_stat.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void) {
  const size_t pages = 100;
  const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
  volatile char* memory =
      mmap(NULL, pages * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 1;

  // A peak belongs to no stretch of a program, so max_rss shows what an event without a value does.
  forge_stat_counters* counters = forge_stat_open("page-faults,max_rss", NULL);
  if (counters == NULL) {
    fprintf(stderr, "%s\n", forge_stat_error());
    return 1;
  }
  forge_stat_calibrate(counters);

  forge_stat_start(counters);
  for (size_t page = 0; page < pages; ++page) memory[page * page_bytes] = 1;
  forge_stat_stop(counters);

  const forge_stat_results* results = forge_stat_read(counters);
  for (size_t event = 0; event < forge_stat_event_count(results); ++event) {
    const char* name = forge_stat_name(results, event);
    uint64_t value = 0;
    if (forge_stat_value(results, event, &value) == FORGE_STAT_COUNTED) {
      printf("%s: %" PRIu64 "\n", name, value);
    } else {
      printf("%s: %s\n", name, forge_stat_reason(results, event));
    }
  }
  forge_stat_close(counters);
  return 0;
}
