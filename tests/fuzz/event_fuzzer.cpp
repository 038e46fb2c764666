#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"
#include "events/caret.hpp"
#include "events/machines.hpp"
#include "events/resolver.hpp"

namespace forge_stat {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// Any text gives well-formed events or an error that points into it.
void check(events::Resolver& resolver, std::string_view text) {
  try {
    for (const events::EventGroup& group : resolver.resolve(text)) {
      require(!group.members.empty());
      for (const events::Event& event : group.members) {
        const int forms = (event.tool ? 1 : 0) + (event.encodings.empty() ? 0 : 1) +
                          (event.unavailable.empty() ? 0 : 1);
        require(forms == 1 && !event.name.empty() && event.name.find('\n') == std::string::npos);
      }
    }
  } catch (const Error& error) {
    require(has_caret_in_range(error.what()));
  }
}

void check_on_each_machine(std::string_view text) {
  static const TempFolder server_files;
  static const TempFolder laptop_files;
  static events::Resolver server(two_socket_machine(server_files));
  static events::Resolver laptop(hybrid_machine(laptop_files));
  check(server, text);
  check(laptop, text);
}

}  // namespace
}  // namespace forge_stat

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  forge_stat::check_on_each_machine({reinterpret_cast<const char*>(data), size});
  return 0;
}
