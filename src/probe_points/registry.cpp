#include "probe_points/registry.hpp"

#include <fcntl.h>
#include <sys/random.h>

#include <cerrno>

#include "base/clock.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/probe_points.hpp"

namespace forge_stat::probe_points {
namespace {

constexpr std::size_t kOwnerDigits = 15;

// O_TRUNC would remove everybody's entries.
Fd open_entries(const std::string& file) {
  return Fd(::open(file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
}

int send_command(const Fd& fd, const std::string& command) {
  const std::string line = command + '\n';
  return ::write(fd.get(), line.data(), line.size()) < 0 ? errno : 0;
}

bool lock_owner(const Fd& fd, std::uint64_t owner) {
  struct flock byte{};
  byte.l_type = F_WRLCK;
  byte.l_start = static_cast<off_t>(owner);
  byte.l_len = 1;
  return fcntl(fd.get(), F_OFD_SETLK, &byte) == 0;
}

// From SYSTEM/EVENT. Nothing if it is not one of ours.
std::optional<std::uint64_t> owner_of(std::string_view entry) {
  if (!entry.starts_with(events::kProbePointSystem)) return std::nullopt;
  entry.remove_prefix(events::kProbePointSystem.size());
  if (entry.find('/') != kOwnerDigits) return std::nullopt;
  return parse_unsigned(entry.substr(0, kOwnerDigits), 16);
}

}  // namespace

void Registry::clear_up(const std::string& file) {
  const std::string text = read_file(file).value_or("");
  if (text.find(events::kProbePointSystem) == text.npos) return;
  const Fd fd = open_entries(file);
  for (std::string_view line : split(text, '\n')) {
    const std::string_view first = take_word(line);
    const std::string_view entry = first.substr(first.find(':') + 1);
    if (const auto owner = owner_of(entry); owner && lock_owner(fd, *owner))
      send_command(fd, fmt::format("-:{}", entry));
  }
}

Registry::Registry(const std::string& file) : fd_(open_entries(file)) {
  std::uint64_t owner = 0;
  const bool ready = fd_ && getrandom(&owner, sizeof owner, 0) > 0;
  owner >>= 64 - 4 * kOwnerDigits;
  if (!ready || !lock_owner(fd_, owner)) error_ = errno;
  system_ = fmt::format("{}{:0{}x}", events::kProbePointSystem, owner, kOwnerDigits);
}

int Registry::add(std::string_view type, const std::string& event,
                  std::span<const std::string> places) {
  entries_.push_back(fmt::format("{}/{}", system_, event));
  for (const std::string& place : places) {
    if (const int code = send_command(fd_, fmt::format("{}:{} {}", type, entries_.back(), place)))
      return code;
  }
  return 0;
}

std::vector<std::string> Registry::remove_all() {
  // A child that has just been killed may hold a copy of an event's descriptor a little longer.
  const std::uint64_t deadline = monotonic_ns() + 2 * kSecond;
  while (true) {
    std::erase_if(entries_, [&](const std::string& entry) {
      const int code = send_command(fd_, "-:" + entry);
      return code == 0 || code == ENOENT;
    });
    if (entries_.empty() || monotonic_ns() > deadline) return std::exchange(entries_, {});
    sleep_ns(5 * kMillisecond);
  }
}

}  // namespace forge_stat::probe_points
