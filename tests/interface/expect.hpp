#pragma once

#include <cstdio>

// These programs link what a user's would and nothing more, so they do without GoogleTest.
inline int failures = 0;

inline void expect(bool holds, const char* condition, int line) {
  if (holds) return;
  ++failures;
  (void)std::fprintf(stderr, "line %d: expected %s\n", line, condition);
}

#define EXPECT(...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)
