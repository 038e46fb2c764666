#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/cpu_set.hpp"
#include "base/text.hpp"

namespace forge_stat::trace {

// A name that ends in "_NUMBER", in its two parts.
using CtfNumberedName = std::pair<std::string, std::uint64_t>;

inline std::optional<CtfNumberedName> split_ctf_name(std::string_view name) {
  const std::size_t mark = name.rfind('_');
  if (mark == std::string_view::npos) return std::nullopt;
  const auto number = parse_unsigned(name.substr(mark + 1));
  if (!number) return std::nullopt;
  return CtfNumberedName(name.substr(0, mark), *number);
}

// The channel and the CPU of a file called CHANNEL_CPU, or perhaps CHANNEL_CPU_PART.
inline std::optional<CtfNumberedName> ctf_stream_named(std::string_view name, bool may_be_part) {
  auto stream = split_ctf_name(name);
  if (stream && may_be_part) stream = split_ctf_name(stream->first).value_or(*stream);
  return stream && std::cmp_less_equal(stream->second, CpuSet::kMaxCpu) ? stream : std::nullopt;
}

}  // namespace forge_stat::trace
