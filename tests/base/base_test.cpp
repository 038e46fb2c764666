#include <fcntl.h>
#include <gtest/gtest.h>

#include <cerrno>

#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"
#include "base/write.hpp"
#include "support/temp_folder.hpp"

namespace forge_stat {
namespace {

using Views = std::vector<std::string_view>;
using Strings = std::vector<std::string>;

TEST(Text, SplitsTrimsAndJoins) {
  EXPECT_EQ(trim(" \ta b\n"), "a b");
  EXPECT_EQ(trim("  "), "");
  EXPECT_EQ(split("a,,b,", ','), (Views{"a", "", "b", ""}));
  EXPECT_EQ(words(" a \t bc\n"), (Views{"a", "bc"}));
  EXPECT_EQ(join(Strings{"", "a", "b"}, ", "), ", a, b");
  EXPECT_EQ(lower("LLC-É"), "llc-É");
}

TEST(Text, NumbersAreTakenWholeOrNotAtAll) {
  EXPECT_EQ(parse_unsigned("18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(parse_unsigned("0x1F", 0), 31U);
  EXPECT_EQ(parse_unsigned("010", 0), 10U);
  for (const char* bad : {"", "0x", "-1", "1 ", "1k", "18446744073709551616"}) {
    EXPECT_FALSE(parse_unsigned(bad, 0)) << bad;
  }
  EXPECT_EQ(parse_signed("-1"), -1);
  EXPECT_EQ(parse_double("2.5e-1"), 0.25);
  for (const char* bad : {"nan", "inf", "1e999", "1,5"}) EXPECT_FALSE(parse_double(bad)) << bad;
}

TEST(Text, OnlyACloseNameIsSuggested) {
  const Strings names{"cycles", "bus-cycles", "LLC-loads"};
  EXPECT_EQ(nearest_name("cylces", names), "cycles");
  EXPECT_EQ(nearest_name("llc-load", names), "LLC-loads");
  EXPECT_FALSE(nearest_name("faults", names));
}

TEST(Escape, UsersTextStaysText) {
  EXPECT_EQ(json_string("a\"\\\n\xff é"), R"("a\"\\\u000a\ufffd é")");
  EXPECT_EQ(json_string("\xc0\xaf"), R"("\ufffd\ufffd")");            // An overlong '/'.
  EXPECT_EQ(json_string("\xed\xa0\x80"), R"("\ufffd\ufffd\ufffd")");  // A surrogate.
  EXPECT_EQ(printable("\x1b[0m\xc2\x9b é\xe2\x82"), R"(\x1b[0m\xc2\x9b é\xe2\x82)");
  EXPECT_EQ(quote("a\n"), R"('a\x0a')");
  EXPECT_EQ(csv_field(" =a,\"b\"", ","), " _a__b_");
  EXPECT_EQ(csv_field("a_b", "_"), "a?b");
}

TEST(CpuSet, ReadsAndWritesTheKernelsListForm) {
  EXPECT_EQ(CpuSet::parse("8,0-2,2-3\n"), CpuSet({0, 1, 2, 3, 8}));
  EXPECT_EQ(CpuSet::parse("\n"), CpuSet());
  for (const char* bad : {"3-1", "1,", "-1", "1-2-3", "a", "0-65536"}) {
    EXPECT_FALSE(CpuSet::parse(bad)) << bad;
  }
  const CpuSet set({5, 0, 1, 1, 7, 8});
  EXPECT_EQ(set.to_string(), "0-1,5,7-8");
  EXPECT_EQ(set.intersect(CpuSet({1, 2, 7})), CpuSet({1, 7}));
  EXPECT_TRUE(set.contains(5));
  EXPECT_FALSE(set.contains(6));
}

TEST(File, ReadsSmallFilesAndLeavesTheCauseInErrno) {
  const TempFolder folder;
  folder.write("b", " -42\n");
  folder.write("a", std::string(10'000, 'x'));
  EXPECT_EQ(read_file(folder / "a"), std::string(10'000, 'x'));
  EXPECT_EQ(read_integer(folder / "b"), -42);
  EXPECT_EQ(list_folder(folder.path()), (Strings{"a", "b"}));
  EXPECT_FALSE(read_integer(folder / "a"));
  EXPECT_EQ(errno, EINVAL);
  EXPECT_FALSE(read_file(folder / "c"));
  EXPECT_EQ(errno, ENOENT);
}

TEST(File, AFailedWriteGivesItsErrnoAndTheDescriptorIsClosedOnce) {
  Fd first(open("/dev/full", O_WRONLY | O_CLOEXEC));
  const int number = first.get();
  {
    const Fd second(std::move(first));
    EXPECT_EQ(write_all(second.get(), "x"), ENOSPC);
  }
  EXPECT_EQ(write_all(number, "x"), EBADF);
}

TEST(SystemError, NamesTheOperationTheCauseAndTheRemedy) {
  const Error error = system_error("cannot open 'x'", EACCES, "ask its owner");
  EXPECT_STREQ(error.what(), "cannot open 'x': Permission denied\n  ask its owner");
  EXPECT_EQ(error.code(), EACCES);
  EXPECT_EQ(errno_name(ENOENT), "ENOENT");
  EXPECT_EQ(errno_text(9999), "error 9999");
}

TEST(Regex, RefusesWhatWouldTakeLongToCompile) {
  for (const char* pattern :
       {"((((a{100}){100}){100}){100})", "^((a*|b*)*){30}x", "^((\\b|\\B){80})", "(a)\\1", "("}) {
    EXPECT_FALSE(Regex::compile(pattern)) << pattern;
  }
  const auto docker = Regex::compile("^(system.slice/docker-[[:xdigit:]{(]{64}\\.scope|user.*)");
  ASSERT_TRUE(docker);
  EXPECT_TRUE(docker->matches("system.slice/docker-" + std::string(64, 'f') + ".scope"));
  EXPECT_FALSE(docker->matches("system.slice/docker-f.scope"));
}

}  // namespace
}  // namespace forge_stat
