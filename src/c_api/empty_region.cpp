#include "c_api/empty_region.hpp"

namespace forge_stat::c_api {

void make_empty_region(forge_stat_counters* counters) {
  forge_stat_start(counters);
  forge_stat_stop(counters);
  asm volatile("");  // As a tail call, the stop would come after the function's last instructions.
}

}  // namespace forge_stat::c_api
