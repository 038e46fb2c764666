#include "base/module.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "trace/import/perf_data/module/zstd.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::trace {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string loading_error(std::string_view name, std::size_t interface_size = 1) {
  try {
    load_module(name, interface_size, "install the library");
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Module, IsNotLoadedForAPlainRecording) {
  struct Discard final : Sink {
    [[nodiscard]] bool needs_order() const override { return false; }
    bool declare(const EventType& /*event*/) override { return false; }
    void take(const Record& /*record*/) override {}
  } sink;
  read_trace(FORGE_STAT_SOURCE_DIR "/tests/fixtures/recorded.data", sink);
  EXPECT_THAT(read_file("/proc/self/maps").value(), Not(HasSubstr("/forge-stat/archive.so")));
}

TEST(Module, IsFoundInTheBuildTree) {
  EXPECT_EQ(loading_error(ZstdModule::kName, sizeof(ZstdModule)), "no error");
}

TEST(Module, IsNamedWithTheRemedyWhenMissing) {
  EXPECT_THAT(loading_error("absent"),
              AllOf(HasSubstr("absent.so"), HasSubstr("Install forge-stat")));
  EXPECT_EQ(loading_error("test_without_library"), "install the library");
}

TEST(Module, IsRefusedIfItsVersionOrInterfaceDiffers) {
  EXPECT_THAT(loading_error("test_stale"), HasSubstr("test_stale.so' is from another version"));
  EXPECT_THAT(loading_error(ZstdModule::kName), HasSubstr("zstd.so' is from another version"));
}

}  // namespace

}  // namespace forge_stat::trace
