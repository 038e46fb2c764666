// Reads each input as a recording, and again as both members of a perf-trace-viewer tarball, whose
// checksums a fuzzer would seldom get right.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "trace/import/trace_dat/dat_description.hpp"
#include "trace/perf_format.hpp"
#include "trace/read_trace.hpp"
#include "trace/wrappers.hpp"

namespace forge_stat {
namespace {

// Copies every view, so that the sanitizer sees any that dangles.
class CheckingSink final : public trace::Sink {
 public:
  [[nodiscard]] bool needs_order() const override { return true; }

  bool declare(const trace::EventType& event) override {
    if (event.index != declared_++) std::abort();
    return true;
  }

  void take(const trace::Record& record) override {
    if (record.cpu < -1 || record.cpu > CpuSet::kMaxCpu) std::abort();
    copy_ = record.comm;
    if (record.kind != trace::Record::Kind::sample) return;
    if (record.parsed.size() != record.event->fields.size()) std::abort();
    for (const trace::Field& field : record.event->fields) copy_ = record.value(field).text;
  }

 private:
  std::size_t declared_ = 0;
  std::string copy_;
};

void read_or_reject(std::string_view bytes) {
  try {
    PieceSource source(bytes, 700);
    CheckingSink sink;
    trace::read_trace(source, sink);
  } catch (const Error& error) {
    if (*error.what() == '\0') std::abort();
  }
}

}  // namespace
}  // namespace forge_stat

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace forge_stat;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if (input.starts_with(trace::kPerfMagic)) return -1;  // It has a fuzzer of its own.
  if (input.starts_with(trace::kTraceDatMagic)) return -1;
  read_or_reject(input);
  read_or_reject(tar_member("perf-mdata.txt", input) + tar_member("perf.data.txt", input));
  return 0;
}
