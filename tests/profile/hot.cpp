// Spends known amounts in known functions. Each argument is one step:
//   spin_a=MS, spin_b=MS, spin_c=MS   CPU time in that function, which calls_steps() calls
//   touch_a=N, touch_b=N, touch_c=N   page faults in that function
//   plugin=PATH                       loads hot_plugin, whose functions each take page faults
//   jit=N                             page faults in generated code, which /tmp/perf-PID.map names
//   fork=0                            a child does the remaining steps
//   wait=0                            prints a line, and waits for one

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "hot.hpp"

namespace {

[[gnu::noinline]] long cpu_time_us() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

[[gnu::always_inline]] inline void spin(long ms) {
  for (const long end = cpu_time_us() + ms * 1000; cpu_time_us() < end;) {
    for (int turn = 0; turn < 500'000; ++turn) asm volatile("");
  }
}

int run_generated_code(long pages) {
#if defined(__aarch64__)
  const unsigned store_and_return[] = {0x3900001f, 0xd65f03c0};
#else
  const unsigned char store_and_return[] = {0xc6, 0x07, 0x01, 0xc3};
#endif
  auto* code = static_cast<char*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(code, store_and_return, sizeof(store_and_return));
  __builtin___clear_cache(code, code + sizeof(store_and_return));
  char path[64];
  std::snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
  FILE* map = std::fopen(path, "w");
  if (map == nullptr) return 1;
  std::fprintf(map, "%lx 40 replaced\n%p 10 JS:*made </script> a.js:1\n",
               reinterpret_cast<unsigned long>(code), static_cast<void*>(code));
  std::puts(path);
  char* memory = fresh_pages(pages);
  for (long page = 0; page < pages; ++page)
    reinterpret_cast<void (*)(char*)>(code)(memory + page * getpagesize());
  return std::fclose(map);
}

}  // namespace

extern "C" {

[[gnu::noinline]] void spin_a(long ms) { spin(ms); }
[[gnu::noinline]] void spin_b(long ms) { spin(ms); }
[[gnu::noinline]] void spin_c(long ms) { spin(ms); }
[[gnu::noinline]] void touch_a(long pages) { touch(pages); }
[[gnu::noinline]] void touch_b(long pages) { touch(pages); }
[[gnu::noinline]] void touch_c(long pages) { touch(pages); }

[[gnu::noinline]] int calls_steps(char** steps) {
  for (; *steps != nullptr; ++steps) {
    char* value = std::strchr(*steps, '=');
    if (value == nullptr) return 2;
    *value++ = '\0';
    const long amount = std::atol(value);
    const auto is = [&](const char* name) { return std::strcmp(*steps, name) == 0; };
    if (is("spin_a")) spin_a(amount);
    if (is("spin_b")) spin_b(amount);
    if (is("spin_c")) spin_c(amount);
    if (is("touch_a")) touch_a(amount);
    if (is("touch_b")) touch_b(amount);
    if (is("touch_c")) touch_c(amount);
    if (is("jit") && run_generated_code(amount) != 0) return 1;
    if (is("fork") && fork() != 0) return wait(nullptr) < 0 ? 1 : 0;
    if (is("wait") && (write(1, "\n", 1) != 1 || std::getchar() == EOF)) return 1;
    if (!is("plugin")) continue;
    void* plugin = dlopen(value, RTLD_NOW);
    if (plugin == nullptr) return 1;
    reinterpret_cast<void (*)()>(dlsym(plugin, "run_plugin"))();
    dlclose(plugin);
  }
  return 0;
}

}  // extern "C"

int main(int, char** argv) { return calls_steps(argv + 1); }
