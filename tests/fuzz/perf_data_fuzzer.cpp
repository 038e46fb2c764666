#include <sys/mman.h>

#include <cstdlib>
#include <optional>

#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "field_reader.hpp"
#include "trace/perf_data.hpp"

namespace forge_stat::impl {
namespace {

struct FuzzSink final : Sink {
  explicit FuzzSink(bool in_order) : ordered(in_order) {}
  [[nodiscard]] bool needs_order() const override { return ordered; }
  bool declare(const EventType& event) override {
    if (event.index != events++) std::abort();
    return true;
  }
  void take(const Record& record) override {
    if (record.cpu < -1 || record.cpu > CpuSet::kMaxCpu) std::abort();
    if (record.kind == Record::Kind::sample) read_every_field(record);
    digest += record.time_ns + record.tid + std::hash<std::string_view>()(record.comm) +
              std::hash<std::string_view>()(record.payload);
  }

  bool ordered;
  std::size_t events = 0;
  std::uint64_t digest = 0;  // The same in any order.
};

std::optional<std::uint64_t> digest_of(int fd, bool ordered) {
  FuzzSink sink(ordered);
  try {
    read_perf_data(fd, sink, {});
  } catch (const Error&) {
    return std::nullopt;
  }
  return sink.digest;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Fd file(memfd_create("perf.data", MFD_CLOEXEC));
  if (write_all(file.get(), {reinterpret_cast<const char*>(data), size}) != 0) std::abort();
  if (digest_of(file.get(), false) != digest_of(file.get(), true)) std::abort();
  return 0;
}

}  // namespace forge_stat::impl
