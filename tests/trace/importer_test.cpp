#include <gmock/gmock.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/write.hpp"
#include "support/temp_folder.hpp"
#include "trace/read_trace.hpp"

namespace forge_stat::trace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct NameKeeper final : Sink {
  [[nodiscard]] bool needs_order() const override { return false; }
  bool declare(const EventType& /*event*/) override { return false; }
  void take(const Record& record) override { names.emplace_back(record.comm); }

  std::vector<std::string> names;
};

// In the toy formats, each word is the name of a task.
TraceFacts give_names(std::string_view text, Sink& sink) {
  if (text.ends_with('!')) throw Error("the toy is broken");
  for (const std::string_view name : words(text))
    sink.take({.kind = Record::Kind::comm, .comm = name});
  return {};
}

constexpr Importer kToyStream{
    [](const ImportInput& input) { return input.stream.start().starts_with("TOY"); },
    [](const ImportInput& input, Sink& sink) {
      return give_names(input.stream.read_up_to(100) + (input.file >= 0 ? " seekable" : ""), sink);
    }};

constexpr Importer kToyFolder{[](const ImportInput& input) {
                                return !input.folder.empty() && file_exists(input.folder + "/toy");
                              },
                              [](const ImportInput& input, Sink& sink) {
                                return give_names(read_file(input.folder + "/toy").value(), sink);
                              }};

// The toys go where a new line of importers.def would: just before the last importer.
std::vector<std::string> names_in(const std::string& path) {
  std::vector importers(registered_importers().begin(), registered_importers().end());
  importers.insert(importers.end() - 1, {&kToyStream, &kToyFolder});
  NameKeeper keeper;
  read_trace(path, keeper, {}, importers);
  return keeper.names;
}

TEST(Importer, ClaimsAFileAndLeavesOthersAlone) {
  const TempFolder folder;
  folder.write("toy", "TOY a b");
  folder.write("text", "task 7 1.0: x:tick:\n");
  EXPECT_THAT(names_in(folder / "toy"), ElementsAre("TOY", "a", "b", "seekable"));
  EXPECT_THAT(names_in(folder / "text"), ElementsAre("task"));
}

TEST(Importer, ClaimsAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const Fd reading(ends[0]);
  ASSERT_EQ(write_all(Fd(ends[1]).get(), "TOY a"), 0);
  EXPECT_THAT(names_in(fmt::format("/proc/self/fd/{}", reading.get())), ElementsAre("TOY", "a"));
}

TEST(Importer, ClaimsWhatIsInsideACompressedFile) {
  using namespace std::string_view_literals;
  const TempFolder folder;
  folder.write(
      "toy.gz",
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x0b\xf1\x8f\x54\x48\x04\x00\x2e\xb6\x9a\x04\x05\x00\x00\x00"sv);
  EXPECT_THAT(names_in(folder / "toy.gz"), ElementsAre("TOY", "a"));
}

TEST(Importer, ClaimsAFolder) {
  const TempFolder folder;
  const auto read = [&] { names_in(folder.path()); };
  EXPECT_THAT(read, ThrowsMessage<Error>(HasSubstr("': it is a folder")));
  folder.write("toy", "a b");
  EXPECT_THAT(names_in(folder.path()), ElementsAre("a", "b"));
  folder.write("toy", "!");
  EXPECT_THAT(read, ThrowsMessage<Error>(HasSubstr(folder.path() + "': the toy is broken")));
}

}  // namespace

}  // namespace forge_stat::trace
