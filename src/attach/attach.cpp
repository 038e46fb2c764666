#include "attach/attach.hpp"

namespace forge_stat::attach {

std::size_t attach_to(const Target& target, const Roots& roots,
                      const std::function<void(const std::vector<kernel::Location>&)>& open_all) {
  constexpr int kMostAttempts = 8;
  const std::uint64_t deadline = monotonic_ns() + 50 * kMillisecond;
  std::vector<kernel::Location> listed = locations_of(target, roots);
  for (int attempt = 1;; ++attempt) {
    open_all(listed);
    if (target.kind != Target::Kind::processes || !target.inherit) return 0;
    const std::vector<kernel::Location> opened = std::exchange(listed, locations_of(target, roots));
    const std::size_t added = count_new_threads(opened, listed);
    if (added == 0 || attempt == kMostAttempts || monotonic_ns() >= deadline) return added;
  }
}

}  // namespace forge_stat::attach
