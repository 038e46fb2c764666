#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/distribution.hpp"

namespace forge_stat::analysis {

// A job's finished fence: its address before Linux 6.17, and since then its context and number.
struct Fence {
  std::uint64_t context_or_address = 0;
  std::optional<std::uint64_t> seqno;

  auto operator<=>(const Fence&) const = default;
};

// What a ring or a client has had to do.
struct GpuLoad {
  Distribution execution;
  Distribution queued;
  Distribution behind;
  std::uint64_t blocked_ns = 0;
  std::uint64_t depth = 0;
  std::uint64_t depth_max = 0;
  double depth_area = 0;
  std::uint64_t jobs_left_out = 0;
};

struct GpuRing {
  std::string device;
  std::string name;
  GpuLoad load;
  std::uint64_t last_done_ns = 0;
  bool may_have_unowned = false;  // Jobs whose client is unknown, stray ones among them.
};

struct GpuClient {
  struct Waits {
    std::uint64_t count = 0;
    std::uint64_t ns = 0;
  };
  // Nulls: unknown.
  using Blockers = std::map<std::pair<const GpuClient*, const GpuRing*>, Waits>;

  std::int32_t pid = 0;
  std::string comm;
  GpuLoad load;
  Blockers blocked_by;
  std::set<const GpuRing*> rings;  // Of its jobs that were seen whole.
};

struct GpuJob {
  std::uint64_t number = 0;  // In the order first seen, from 0.
  std::uint64_t id = 0;      // The ring's own id for it, or its fence's number.
  GpuRing* ring = nullptr;
  GpuClient* client = nullptr;  // Null if its queue event was not seen.
  std::int32_t tid = 0;

  std::uint64_t queued_ns = 0;
  std::optional<std::uint64_t> run_ns;  // Handed to the hardware.
  std::uint64_t started_ns = 0;         // The later of that and the ring's previous done.
  std::optional<std::uint64_t> done_ns;
  std::uint64_t blocked_ns = 0;
  GpuClient::Blockers blocked_by;
  bool incomplete = false;
  std::array<std::uint64_t, 2> peaks_before{};  // Of the ring's depth and the client's.

  struct Dependency {
    Fence fence;
    std::optional<std::uint64_t> job;  // Its number, if it was seen.
  };
  std::vector<Dependency> dependencies;

  struct Block {
    std::uint64_t since_ns = 0;
    std::shared_ptr<const GpuJob> on;
    bool until_it_runs = false;  // Rather than until it is done.
  };
  std::optional<Block> block;
};

// Follows each job of the DRM scheduler from queue through run to done.
class GpuModel {
 public:
  GpuModel() = default;
  GpuModel(const GpuModel&) = delete;
  GpuModel& operator=(const GpuModel&) = delete;
  ~GpuModel() {
    on_close = nullptr;
    finish();  // Jobs that block each other would otherwise keep each other alive.
  }

  static constexpr std::size_t kMostOpenJobs = 65536;

  // Called for each job that was seen whole, when it is done.
  std::function<void(const GpuJob&)> on_job;
  // Called when a job is handed to the hardware.
  std::function<void(const GpuJob&)> on_run;
  // Called for every job, whole or not, when no more will be heard of it.
  std::function<void(const Fence&, const GpuJob&)> on_close;
  // Called when a job is done that was never seen, so that its ring is unknown.
  std::function<void()> on_stray_done;

  void advance(std::uint64_t time_ns);

  GpuRing& ring(std::string_view device, std::string_view name);
  GpuClient& client(std::int32_t pid, std::string_view comm);

  void queue(const Fence& fence, std::uint64_t id, GpuRing& ring, GpuClient& client,
             std::int32_t tid);
  void run(const Fence& fence, std::uint64_t id, GpuRing& ring);
  void done(const Fence& fence);
  void depend(const Fence& job, const Fence& on, bool blocks);
  // Takes back a job that was only queued, as if it had never been seen.
  void withdraw(const Fence& fence);
  // Leaves out a job whose next event must have gone missing, if it is open.
  void give_up(const Fence& fence);
  // The driver's own events show no dependencies, and no queueing of the jobs that it makes itself.
  void set_driver_only(bool driver_only) { totals_.driver_only = driver_only; }
  void lose_records();
  void finish();

  // The fence of the open job with this id. The old wait_dep event names its job only that way.
  [[nodiscard]] std::optional<Fence> fence_of(std::string_view ring, std::uint64_t id) const;
  // Null unless a job with this fence has been seen and is not done.
  [[nodiscard]] const GpuJob* open_job(const Fence& fence) const;

  // How long the job's present block has lasted, which its blocked_ns does not include yet.
  [[nodiscard]] std::uint64_t open_block_ns(const GpuJob& job) const;

  struct Totals {
    std::optional<std::uint64_t> start_ns;
    std::uint64_t end_ns = 0;
    std::map<std::pair<std::string, std::string>, GpuRing> rings;
    std::map<std::int32_t, GpuClient> clients;
    std::uint64_t dependencies = 0;
    std::uint64_t cut_at_start = 0;
    std::uint64_t cut_at_end = 0;
    std::uint64_t incomplete = 0;
    bool driver_only = false;
  };
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  using Jobs = std::map<Fence, std::shared_ptr<GpuJob>>;

  [[nodiscard]] std::uint64_t now() const { return totals_.end_ns; }
  GpuJob& open(const Fence& fence, std::uint64_t id, GpuRing& ring);
  void stop_following(GpuJob& job);
  void close(Jobs::iterator entry);
  void forget(Jobs::iterator entry);
  void note_strays(GpuRing& ring) const;
  void give_up(Jobs::iterator entry);
  [[nodiscard]] std::shared_ptr<const GpuJob> find(const Fence& fence) const;
  void end_block(GpuJob& job) const;
  void book(const GpuJob& job) const;

  Totals totals_;
  std::uint64_t last_stray_ns_ = 0;
  std::uint64_t last_loss_ns_ = 0;
  std::set<GpuJob*> followed_;  // The open jobs that no loss has put in doubt.
  Jobs open_;
  // A dependency can be on a job that is done already. When the first is full it replaces the
  // second.
  std::array<Jobs, 2> recent_;
  std::map<std::pair<std::string_view, std::uint64_t>, Fence> fence_by_id_;
  std::uint64_t jobs_seen_ = 0;
  bool has_lost_ = false;
};

}  // namespace forge_stat::analysis
