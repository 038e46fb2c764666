/* The C interface of forge-stat. Link with `pkg-config --libs forge_stat_c`. */
#ifndef FORGE_STAT_FORGE_STAT_H
#define FORGE_STAT_FORGE_STAT_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Marked regions: the program names its phases, and `forge-stat --regions` chooses the events.
 *
 * A region belongs to the thread that begins it, and regions nest. A name has 1 to 255 bytes, and
 * is copied. With a null name, or without --regions, the markers do nothing. They keep errno, and
 * must not be called from a signal handler. */
void forge_stat_region_begin(const char* name);
void forge_stat_region_end(const char* name);

/* Counters: the program chooses the events, and reads them itself.
 *
 * Each thread may have its own, and one set needs a lock to be shared. No pointer may be null
 * unless a comment says so. */
typedef struct forge_stat_counters forge_stat_counters;
typedef struct forge_stat_results forge_stat_results;

enum forge_stat_target {
  FORGE_STAT_CALLING_THREAD = 0,
  FORGE_STAT_THIS_PROCESS = 1, /* With the threads and processes that it starts from now on. */
  FORGE_STAT_PROCESS = 2,      /* The same for the process `id`. */
  FORGE_STAT_THREAD = 3,       /* The thread `id`. */
  FORGE_STAT_CPUS = 4          /* Everything on `cpus`, or on all CPUs if that is null. */
};

/* All zeros are the defaults. */
typedef struct forge_stat_options {
  const char* metrics; /* As for `forge-stat -M`, or null. */
  int topdown_level;   /* As for `forge-stat --td-level`, or 0 for no top-down tree. */
  int target;          /* A forge_stat_target. */
  int id;
  const char* cpus;        /* Such as "0-3,8". */
  int no_user_space_reads; /* Read hardware counters by system calls only. */
} forge_stat_options;

/* Opens `events`, written as for `forge-stat -e`, without starting them. `options` may be null, and
 * so may `events` if there are metrics. An event that cannot be counted only gets a status. Returns
 * null and sets errno for bad text, a target that does not exist, and when lack of permission
 * leaves nothing to count. */
forge_stat_counters* forge_stat_open(const char* events, const forge_stat_options* options);
/* It may be given null. */
void forge_stat_close(forge_stat_counters* counters);

/* Why this thread's last call that failed did so: the operation, the cause and a remedy. It is
 * empty before any failure, and lasts until the next. */
const char* forge_stat_error(void);

/* Pairs may nest: the outermost counts. Stopping null does nothing. */
void forge_stat_start(forge_stat_counters* counters);
void forge_stat_stop(forge_stat_counters* counters);
/* Sets the totals back to 0. */
void forge_stat_reset(forge_stat_counters* counters);
/* Measures what an empty start and stop count, and from now on takes that off. It also resets. */
void forge_stat_calibrate(forge_stat_counters* counters);

/* The totals since opening or the last reset, also between a start and its stop. They and their
 * texts last until the next read, or until the counters are closed. It never returns null. */
const forge_stat_results* forge_stat_read(forge_stat_counters* counters);

/* Every fallback that was taken and every group that was split, in words. Null past the last. */
const char* forge_stat_note(const forge_stat_counters* counters, size_t index);

/* Zero, not counted and not supported are three different things. */
enum forge_stat_status {
  FORGE_STAT_COUNTED = 0,      /* There is a value, and it may be a true zero. */
  FORGE_STAT_NOT_COUNTED = 1,  /* The event opened, but what it read says nothing. */
  FORGE_STAT_NOT_SUPPORTED = 2 /* It could not be opened, or the index is past the last. */
};

/* The events are numbered from 0 in the order typed. Those that only metrics need follow. */
size_t forge_stat_event_count(const forge_stat_results* results);
/* Returns a forge_stat_status, and writes `value` only if that is FORGE_STAT_COUNTED. The value is
 * scaled up if the event ran for only a share of the time. */
int forge_stat_value(const forge_stat_results* results, size_t event, uint64_t* value);
/* From 0 to 1. It is NaN unless the event was counted. */
double forge_stat_running_share(const forge_stat_results* results, size_t event);
/* A value times its scale is in its unit: "ns" for times, and empty for plain counts. */
double forge_stat_scale(const forge_stat_results* results, size_t event);
/* These three return null past the last event. The reason says why there is no value. */
const char* forge_stat_unit(const forge_stat_results* results, size_t event);
const char* forge_stat_name(const forge_stat_results* results, size_t event);
const char* forge_stat_reason(const forge_stat_results* results, size_t event);

/* A metric, or a node of the top-down tree. Later releases may add members at the end. */
typedef struct forge_stat_metric {
  const char* name;
  const char* unit;
  double value;       /* NaN if an event has no value, or the formula divides by 0. */
  int approximate;    /* Its events were not counted at the same moments. */
  int impossible;     /* The value cannot be true, as a share above 100% cannot. */
  int level;          /* In the top-down tree, from 1. Otherwise 0. */
  const char* parent; /* The node above it. Otherwise empty. */
  const char* pmu;    /* On a hybrid CPU, the type of core that it covers. Otherwise empty. */
  int bottleneck;     /* It is the node that holds the program back most. */
} forge_stat_metric;

/* The metrics of the last read, numbered from 0. They last as its results do. Null past the last,
 * and with errno set to ENOMEM if there is no memory to compute them. */
const forge_stat_metric* forge_stat_get_metric(forge_stat_counters* counters, size_t index);

/* The last read as lines for people: the counts, the metrics and the notes. It lasts until the next
 * call of this function. Null if there is no memory for it. */
const char* forge_stat_text(forge_stat_counters* counters);

/* Such as "1.2.3". */
const char* forge_stat_version(void);

/* The dynamic linker looks a function up at its first call, and the first region would count that
 * work. So these are called once before main. Define FORGE_STAT_NO_EARLY_BINDING if you load
 * the library with dlopen. */
#if defined(__GNUC__) && !defined(FORGE_STAT_NO_EARLY_BINDING)
__attribute__((constructor)) static void forge_stat_bind_early(void) {
  forge_stat_region_begin(NULL);
  forge_stat_region_end(NULL);
  forge_stat_stop(NULL);
}
#endif

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#endif
