// A library for `hot` to load. Its functions have the names that C++ and Rust compilers give.

#include "hot.hpp"

namespace shapes {
template <typename Number>
[[gnu::noinline]] void grow(Number pages) {
  touch(pages);
}
}  // namespace shapes

void old_rust() asm("_ZN5crate14Pool$LT$u8$GT$4fill17h0123456789abcdefE");
void new_rust() asm("_RNvNtCs1234_5crate4pool5drain");
[[gnu::noinline]] void old_rust() { touch(120); }
[[gnu::noinline]] void new_rust() { touch(130); }

extern "C" void run_plugin() {
  shapes::grow(110);
  old_rust();
  new_rust();
}
