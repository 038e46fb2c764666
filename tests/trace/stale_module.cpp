#include "base/module.hpp"

#define FORGE_STAT_VERSION "0.0.0"

namespace forge_stat {

constexpr char kStaleInterface = 0;
FORGE_STAT_EXPORT_MODULE(kStaleInterface);

}  // namespace forge_stat
