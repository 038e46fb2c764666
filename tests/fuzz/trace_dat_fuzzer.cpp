// Reads each input in order of time and CPU by CPU, which must give the same samples.
#include <sys/mman.h>

#include <cstdlib>
#include <optional>

#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/write.hpp"
#include "field_reader.hpp"
#include "trace/wrappers.hpp"

namespace forge_stat {
namespace {

struct DigestSink final : trace::Sink {
  explicit DigestSink(bool in_order) : ordered(in_order) {}
  [[nodiscard]] bool needs_order() const override { return ordered; }
  bool declare(const trace::EventType& event) override {
    if (event.index != events++) std::abort();
    return true;
  }
  void take(const trace::Record& record) override {
    if (record.cpu < -1 || record.cpu > CpuSet::kMaxCpu) std::abort();
    comm = record.comm;
    if (record.kind != trace::Record::Kind::sample) return;
    read_every_field(record);
    digest += record.time_ns + record.tid + std::hash<std::string_view>()(record.payload);
  }

  bool ordered;
  std::size_t events = 0;
  std::string comm;  // A copy, so that the sanitizer sees a view that dangles.
  std::uint64_t digest = 0;
};

std::optional<std::uint64_t> digest_of(std::string_view bytes, int fd, bool ordered) {
  DigestSink sink(ordered);
  PieceSource source(bytes, bytes.size());
  try {
    return read_with(trace::kTraceDatImporter, source, sink, fd).lost + sink.digest;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Fd file(memfd_create("trace.dat", MFD_CLOEXEC));
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (write_all(file.get(), bytes) != 0) std::abort();
  if (digest_of(bytes, file.get(), false) != digest_of(bytes, file.get(), true)) std::abort();
  return 0;
}

}  // namespace forge_stat
