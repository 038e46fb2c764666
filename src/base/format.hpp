#pragma once

// fmt is compiled into the library under a namespace of its own, so that it cannot clash with the
// copy in a user's program. Include fmt only through this header.
#define FMT_BEGIN_NAMESPACE \
  namespace fmt {           \
  inline namespace forge_stat_copy {
#define FMT_END_NAMESPACE \
  }                       \
  }

#include <fmt/core.h>
