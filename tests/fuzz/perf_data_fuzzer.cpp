#include <sys/mman.h>

#include <cstdlib>
#include <optional>
#include <utility>

#include "../trace/wrappers.hpp"
#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/write.hpp"
#include "field_reader.hpp"

namespace forge_stat {
namespace {

struct FuzzSink final : trace::Sink {
  FuzzSink(bool in_order, bool with_details) : ordered(in_order), details(with_details) {}
  [[nodiscard]] bool needs_order() const override { return ordered; }
  [[nodiscard]] bool needs_details() const override { return details; }
  bool declare(const trace::EventType& event) override {
    if (event.index != events++) std::abort();
    return true;
  }
  void take(const trace::Record& record) override {
    if (record.cpu < -1 || record.cpu > CpuSet::kMaxCpu) std::abort();
    // Only a sink that needs order is told where an overwritten ring starts.
    if (record.kind == trace::Record::Kind::lost) return;
    if (record.kind == trace::Record::Kind::sample) read_every_field(record);
    digest += record.time_ns + record.tid + std::hash<std::string_view>()(record.comm) +
              std::hash<std::string_view>()(record.payload);
    detail_digest += record.ip.value_or(1) + record.period.value_or(1);
    if (!record.call_chain) return;
    for (const std::uint64_t address : *record.call_chain) detail_digest += address;
  }

  bool ordered;
  bool details;
  std::size_t events = 0;
  std::uint64_t digest = 0;  // The same in any order, with or without details.
  std::uint64_t detail_digest = 0;
};

std::optional<std::pair<std::uint64_t, std::uint64_t>> digests_of(std::string_view bytes, int fd,
                                                                  bool ordered, bool details) {
  FuzzSink sink(ordered, details);
  PieceSource source(bytes, bytes.size());
  try {
    read_with(trace::kPerfDataImporter, source, sink, fd);
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::pair(sink.digest, sink.detail_digest);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Fd file(memfd_create("perf.data", MFD_CLOEXEC));
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (write_all(file.get(), bytes) != 0) std::abort();
  const auto detailed = digests_of(bytes, file.get(), false, true);
  if (detailed != digests_of(bytes, file.get(), true, true)) std::abort();
  const auto plain = digests_of(bytes, file.get(), true, false);
  if (plain.has_value() != detailed.has_value() || (plain && plain->first != detailed->first))
    std::abort();
  return 0;
}

}  // namespace forge_stat
