// Stands in for perf: `stat` goes to forge-stat, and the rest to the real perf. It only ever execs,
// so the environment, the descriptors and the signals pass through as they are.

#define _GNU_SOURCE
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int kOwnFailure = 125;
static const int kNotExecutable = 126;
static const int kNotFound = 127;

// Marks every copy of the shim: the linker puts notes in a program's first page. Being the end of
// the installed path, it also marks a script that calls the shim.
#define MARK "forge-stat/perf"

__attribute__((section(".note.forge_stat"), used, aligned(4))) static const struct {
  Elf32_Nhdr header;
  char name[sizeof MARK];
} kNote = {{.n_namesz = sizeof MARK}, MARK};

static bool is(const char* word, const char* wanted) {
  return word != NULL && strcmp(word, wanted) == 0;
}

static bool starts(const char* word, const char* prefix) {
  return word != NULL && strncmp(word, prefix, strlen(prefix)) == 0;
}

static bool is_program(const char* path) {
  struct stat file;
  return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static bool is_shim(const char* path) {
  char page[4096];
  const int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  const ssize_t size = read(fd, page, sizeof page);
  close(fd);
  return size > 0 && memmem(page, size, MARK, strlen(MARK)) != NULL;
}

static bool is_real_perf(const char* path) { return is_program(path) && !is_shim(path); }

static bool fits(int length) { return length > 0 && length < PATH_MAX; }

static bool find_on_path(const char* name, bool (*wanted)(const char*), char path[PATH_MAX]) {
  const char* folder = getenv("PATH");
  if (folder == NULL) folder = "/bin:/usr/bin";
  for (;;) {
    const int length = (int)strcspn(folder, ":");
    const char* slash = length > 0 ? "/" : "./";  // An empty entry is the working directory.
    if (fits(snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, slash, name)) && wanted(path)) {
      return true;
    }
    if (folder[length] == '\0') return false;
    folder += length + 1;
  }
}

static bool find_beside_us(const char* relative_folder, char path[PATH_MAX]) {
  char self[PATH_MAX] = "";
  if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0) return false;
  const int length = (int)(strrchr(self, '/') - self);
  return fits(snprintf(path, PATH_MAX, "%.*s/%s/forge-stat", length, self, relative_folder)) &&
         is_program(path);
}

static int complain(int status, const char* message) {
  fprintf(stderr, "perf (forge-stat's shim): %s\n", message);
  return status;
}

// Replaces argv[0] too, since perf finds its own files by it.
static int become(char* path, char** argv) {
  argv[0] = path;
  execv(path, argv);
  const int error = errno;
  fprintf(stderr, "perf (forge-stat's shim): cannot run %s: %s\n", path, strerror(error));
  return error == ENOENT ? kNotFound : kNotExecutable;
}

static int run_real_perf(char** argv) {
  static char path[PATH_MAX];
  if (find_on_path("perf", is_real_perf, path)) return become(path, argv);
  return complain(kNotFound,
                  "this needs the real perf, and there is none on PATH: forge-stat replaces only "
                  "`perf stat`, without its `record` and `report`");
}

static int run_forge_stat(char** stat_word) {
  static char path[PATH_MAX];
  if (find_beside_us(FORGE_STAT_INSTALLED_BIN, path)) return become(path, stat_word - 1);
  // The build tree has this layout, whatever the installed one is.
  if (find_beside_us("../../bin", path)) return become(path, stat_word - 1);
  if (find_on_path("forge-stat", is_program, path)) return become(path, stat_word - 1);
  return complain(kNotFound, "forge-stat is neither installed beside the shim nor on PATH");
}

// Skips perf's global options. Only --debugfs-dir could change a count.
static char** find_subcommand(char** word, bool* moves_tracefs) {
  for (;; ++word) {
    *moves_tracefs = *moves_tracefs || starts(*word, "--debugfs-dir");
    if (is(*word, "--debug") || is(*word, "--debug-file") || is(*word, "--buildid-dir") ||
        is(*word, "--debugfs-dir")) {
      if (*++word == NULL) return word;
    } else if (!is(*word, "--no-pager") && !is(*word, "--paginate") && !is(*word, "-p") &&
               !starts(*word, "--exec-path=") && !starts(*word, "--debugfs-dir=")) {
      return word;
    }
  }
}

// Looks past the options whose extent is plain without a table of them all. After any other,
// forge-stat itself refuses these two words.
static bool records_or_reports(char** word) {
  for (; starts(*word, "-"); ++word) {
    if (starts(*word, "--")) {
      if (strchr(*word, '=') == NULL) return false;
      continue;
    }
    const char* takes_value = strpbrk(*word, "bCDeGIMoprtx");
    if (takes_value != NULL && takes_value[1] == '\0' && *++word == NULL) return false;
  }
  return is(*word, "record") || is(*word, "report");
}

int main(int argc, char** argv) {
  if (argc < 1) return kOwnFailure;
  bool moves_tracefs = false;
  char** word = find_subcommand(argv + 1, &moves_tracefs);
  if (is(*word, "stat") && !records_or_reports(word + 1)) {
    // Scripts look for perf's flags in this help, so it must list them all.
    static char full_help[] = "--help";
    if (is(word[1], "-h")) word[1] = full_help;
    return moves_tracefs ? complain(kOwnFailure, "--debugfs-dir is not supported with stat")
                         : run_forge_stat(word);
  }
  if ((is(*word, "--version") || is(*word, "version") || is(*word, "-v")) && word[1] == NULL) {
    puts("perf version 6.12 (forge-stat " FORGE_STAT_VERSION ")");
    return fflush(stdout) == 0 ? 0 : complain(kOwnFailure, "cannot write to stdout");
  }
  return run_real_perf(argv);
}
