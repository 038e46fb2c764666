#include "session/instruments/regions/regions.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "session/instruments/regions/region_reader.hpp"

namespace forge_stat::session {
namespace {

// The memory that the markers write to, and the variable that leads them to it.
class OfferedMemory {
 public:
  OfferedMemory() {
    // The command inherits it, and scripts take the low numbers for their own.
    constexpr int kAboveScripts = 63;
    const Fd created(memfd_create("forge-stat-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (created) file_.reset(fcntl(created.get(), F_DUPFD, kAboveScripts));
    struct stat about{};
    // Sealed, because reading memory that the program had cut off would kill us.
    if (!file_ || ftruncate(file_.get(), markers::kSharedBytes) != 0 ||
        fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0 ||
        fstat(file_.get(), &about) != 0 ||
        (start_ = mmap(nullptr, markers::kSharedBytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                       file_.get(), 0)) == MAP_FAILED) {
      throw system_error(
          fmt::format("cannot make {} MiB of memory for the regions", markers::kSharedBytes >> 20),
          errno, "check the limits of `ulimit -f`, `ulimit -n` and `ulimit -v`");
    }
    markers::Header& header = shared().header();
    header.version = markers::kLayoutVersion;
    header.used_bytes = (sizeof(header) + 63) / 64 * 64;
    if (const char* earlier = std::getenv(markers::kVariable)) earlier_value_ = earlier;
    setenv(markers::kVariable, fmt::format("{}:{}:{}", getpid(), file_.get(), about.st_ino).c_str(),
           1);
  }
  OfferedMemory(const OfferedMemory&) = delete;
  OfferedMemory& operator=(const OfferedMemory&) = delete;
  ~OfferedMemory() {
    earlier_value_ ? setenv(markers::kVariable, earlier_value_->c_str(), 1)
                   : unsetenv(markers::kVariable);
    munmap(start_, markers::kSharedBytes);
  }

  [[nodiscard]] markers::SharedMemory shared() const { return {start_, markers::kSharedBytes}; }

 private:
  Fd file_;
  void* start_ = nullptr;
  std::optional<std::string> earlier_value_;
};

class Regions final : public Instrument {
 public:
  Regions(const Spec& spec, const Roots& roots, const RegionPlan& plan)
      : by_(spec.regions.by), plan_(plan), model_(roots, plan.each_thread, spec.rows) {
    const auto draws_them = [](const auto& request) { return request->draws_regions(); };
    model_.write_request(memory_.shared(), std::ranges::any_of(spec.instruments, draws_them));
    request_ = memory_.shared().header().request;
  }

  // The markers do all that themselves.
  void attach(const RunStart& /*run*/) override {}
  void start() override {}
  void stop() override {}

  void detach(RunOutcome& outcome) override {
    std::vector<Row>& rows = outcome.table.rows;
    std::erase_if(rows, [&](const Row& row) {
      return std::ranges::binary_search(plan_.only_in_regions, row.event);
    });
    RecordedRegions recorded = read_regions(memory_.shared(), request_, by_);
    for (const auto& [id, sum, lacks_calls] : recorded.regions) {
      std::vector<Row> own = model_.rows_of(sum);
      own.insert(own.begin(), calls_row(id));
      own.front().count.value = own.front().count.raw = sum.calls;
      const Aggregate aggregate = own.front().aggregate;
      for (Row& row : own) {
        row.aggregate = aggregate;
        row.count.lacks_calls = lacks_calls;
        rows.push_back(std::move(row));
      }
    }
    add_unique(outcome.diagnostics, recorded.diagnostics);
    if (request_.wants_slices) outcome.region_slices = std::move(recorded.slices);
  }

 private:
  const Aggregation by_;
  const RegionPlan& plan_;
  const ThreadModel model_;
  const OfferedMemory memory_;
  markers::Request request_{};
};

}  // namespace

std::unique_ptr<Instrument> region_instrument(const Spec& spec, const Roots& roots,
                                              const RegionPlan& plan) {
  return std::make_unique<Regions>(spec, roots, plan);
}

}  // namespace forge_stat::session
