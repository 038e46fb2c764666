// Takes a known number of page faults in functions with awkward names. The build sets GROWING, and
// names one more function with ONLY_HERE.
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_size;

// One page at a time, so that it is never a huge one.
#define TOUCH(pages)                                                                    \
  for (int i = 0; i < (pages); ++i) {                                                   \
    char* page = mmap(NULL, page_size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
    *page = 1;                                                                          \
    munmap(page, page_size);                                                            \
  }

void markup(int pages) __asm__("\"</script>\"");
void markup(int pages) { TOUCH(pages) }

void growing(void) { TOUCH(GROWING) }

void ONLY_HERE(void) { TOUCH(500) }

void outer(void) {
  markup(3000);
  growing();
}

// The stack and the library's functions take their own faults here.
void warm_up(void) {
  volatile char stack[16384];
  for (size_t i = 0; i < sizeof stack; i += 256) stack[i] = 0;
  TOUCH(1)
}

int main(void) {
  page_size = (size_t)sysconf(_SC_PAGESIZE);
  warm_up();
  outer();
  markup(1000);
  ONLY_HERE();
  return 0;
}
