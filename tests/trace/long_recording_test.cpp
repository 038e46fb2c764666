// A long recording is mapped rather than copied, and is delivered by a second thread.

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <functional>
#include <thread>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/format.hpp"
#include "perf_data_builder.hpp"
#include "trace/perf_format.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::uint64_t kLongSamples = 24000;

// The samples have the times 1, 2, 3... In each round one CPU has the odd ones, and one the even.
class LongRecording : public testing::Test, public Sink {
 protected:
  void SetUp() override {
    const std::string payload = built::bytes(std::uint32_t{1004}) + std::string(1004, 'x');
    std::string records;
    for (std::uint64_t start = 1; start <= kLongSamples; start += 400) {
      for (const std::uint64_t first : {start + 1, start}) {
        for (std::uint64_t time = first; time < start + 400; time += 2)
          records += built::sample(1, time, payload);
      }
      records += built::record(ToolRecord::finished_round, "");
    }
    const std::string file = built::file_form({built::attr(0, 128, PERF_SAMPLE_RAW)}, records);
    ASSERT_EQ(::write(fd_.get(), file.data(), file.size()), std::ssize(file));
  }

  [[nodiscard]] bool needs_order() const override { return true; }
  bool declare(const EventType& /*event*/) override { return true; }
  void take(const Record& record) override {
    if (record.time_ns == ++taken_ && record.payload.size() == 1004) ++in_place_;
    if (std::this_thread::get_id() != reader_) ++on_other_thread_;
    after_sample_();
  }

  TraceFacts read() { return read_trace(fmt::format("/proc/self/fd/{}", fd_.get()), *this); }

  Fd fd_{::memfd_create("recording", MFD_CLOEXEC)};
  std::thread::id reader_ = std::this_thread::get_id();
  std::function<void()> after_sample_ = [] {};
  std::uint64_t taken_ = 0;
  std::uint64_t in_place_ = 0;
  std::uint64_t on_other_thread_ = 0;
};

TEST_F(LongRecording, ComesWholeAndInOrder) {
  EXPECT_FALSE(read().truncated);
  EXPECT_EQ(taken_, kLongSamples);
  EXPECT_EQ(in_place_, kLongSamples);
  EXPECT_GT(on_other_thread_, 0U);
}

TEST_F(LongRecording, PassesOnWhatTheSinkThrowsOnTheOtherThread) {
  after_sample_ = [this] {
    if (on_other_thread_ == 1) throw Error("the disk is full");
  };
  EXPECT_THAT([this] { read(); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("the disk is full")));
}

TEST_F(LongRecording, IsRefusedIfItShrinksMeanwhile) {
  after_sample_ = [this] { EXPECT_EQ(::ftruncate(fd_.get(), 0), 0); };
  EXPECT_THAT([this] { read(); }, testing::ThrowsMessage<Error>(testing::HasSubstr("it shrank")));
  EXPECT_EQ(in_place_, taken_);
}

}  // namespace
}  // namespace forge_stat::trace
