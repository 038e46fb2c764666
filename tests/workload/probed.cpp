// A program for probe points. `probed N M` calls parse() and passes the markers N times, and then M
// times in a forked child.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

extern "C" {
// On a page of their own, whichever linker lays them out.
[[gnu::section(".probes"), gnu::aligned(65536)]] volatile unsigned short server_request_semaphore =
    0;
[[gnu::section(".probes")]] volatile unsigned short server_reply_semaphore = 0;

void parse() {}
// Its loop begins at its first instruction.
#ifdef __x86_64__
asm(".text; .globl drain; .type drain, @function; drain: dec %edi; jg drain; ret;"
    ".size drain, . - drain");
#else
asm(".text; .globl drain; .type drain, %function; drain: subs w0, w0, 1; b.gt drain; ret;"
    ".size drain, . - drain");
#endif
void keep() {}  // Its letters are all modifiers.
void descend(int depth) {
  if (depth > 1) descend(depth - 1);
}
void nap() { usleep(20'000); }
}

namespace json {
void load() {}
void add(int /*number*/) {}
void add(double /*number*/) {}
}  // namespace json

static void work(int times) {
  for (int i = 0; i < times; ++i) {
    parse();
    json::load();
    // It is skipped unless the kernel has raised the semaphore.
    if (server_request_semaphore != 0) DTRACE_PROBE2(server, request, i, -7L);
    if (i % 2 == 0) {
      DTRACE_PROBE(server, reply);
    } else {
      DTRACE_PROBE(server, reply);
    }
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  work(std::atoi(argv[1]));
  keep();
  json::add(1);
  descend(10);
  nap();
  const pid_t child = fork();
  if (child == 0) {
    work(std::atoi(argv[2]));
    _exit(0);
  }
  int status = -1;
  if (child < 0 || waitpid(child, &status, 0) != child || status != 0) return 1;
  std::puts("done");
}
