// A process of N sleeping threads to attach to. It prints its id once they all exist, and lives
// until its input ends.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void* idle(void* unused) {
  pause();
  return unused;
}

int main(int argc, char** argv) {
  const long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
  if (count < 1) {
    fputs("usage: idle_threads N\n", stderr);
    return 125;
  }
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, (size_t)256 << 10);
  for (long started = 1; started < count; ++started) {
    pthread_t thread = 0;
    if (pthread_create(&thread, &small, idle, NULL) != 0) {
      fprintf(stderr, "idle_threads: only %ld threads could be started\n", started);
      return 125;
    }
  }
  printf("%d\n", getpid());
  fflush(stdout);
  while (getchar() != EOF) {
  }
}
