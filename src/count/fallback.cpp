#include "count/fallback.hpp"

#include <cerrno>

namespace forge_stat::impl {

bool is_refusal(int error) { return error == EACCES || error == EPERM; }

std::optional<Fallback> choose_fallback(int error, const Event& event,
                                        const perf_event_attr& attr) {
  if (is_refusal(error) && !event.levels_chosen && attr.exclude_kernel == 0) {
    return Fallback::user_only;
  }
  if (error != EINVAL && error != EOPNOTSUPP) return std::nullopt;
  if (event.most_precise && attr.precise_ip > 0) return Fallback::less_precise;
  if (!event.guest_chosen && attr.exclude_guest != 0) return Fallback::with_guests;
  return std::nullopt;
}

void apply_fallback(Fallback fallback, perf_event_attr& attr) {
  switch (fallback) {
    case Fallback::user_only:
      attr.exclude_kernel = 1;
      attr.exclude_hv = 1;
      break;
    case Fallback::less_precise:
      --attr.precise_ip;
      break;
    case Fallback::with_guests:
      attr.exclude_guest = 0;
      break;
  }
}

}  // namespace forge_stat::impl
