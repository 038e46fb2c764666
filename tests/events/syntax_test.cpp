#include "events/syntax.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "base/format.hpp"
#include "events/caret.hpp"
#include "events/machines.hpp"
#include "events/resolver.hpp"

namespace forge_stat::events {
namespace {

// Writes random valid text, and beside it the outline that parsing it must give.
class Writer {
 public:
  explicit Writer(unsigned seed) : random_(seed) {
    for (std::size_t left = 1 + below(4); left > 0; --left) {
      group();
      if (left > 1) text += ',';
    }
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string text;
  std::string outline;

 private:
  std::string pick(std::initializer_list<const char*> from) {
    return from.begin()[below(from.size())];
  }
  std::string spaces() { return pick({"", "", " ", "\t "}); }
  std::string modifiers() { return pick({"", "", "u", "kpp", "DH", "SWe"}); }

  void group() {
    if (below(2) == 0) {
      outline += "single ";
      event();
      outline += "end \n";
      return;
    }
    const std::string name = pick({"", "g", "my_group"});
    const std::string brackets = pick({"{}", "<>"});
    text += spaces() + name + brackets[0];
    outline += "group " + name;
    for (std::size_t left = 1 + below(4); left > 0; --left) {
      event();
      text += left > 1 ? ',' : brackets[1];
    }
    const std::string letters = modifiers();
    text += letters.empty() ? "" : ":" + letters;
    outline += "end " + letters + "\n";
  }

  void event() {
    const bool has_terms = below(3) == 0;
    const std::string name = has_terms ? "cpu"
                                       : pick({"cycles", "user_time", "LLC-loads", "r1a8", "tsc",
                                               "sched:sched_wak*", "mem:0x10/8:w", "perf::cs"});
    text += spaces() + name;
    outline += "[" + name;
    if (has_terms) terms();
    const std::string letters = modifiers();
    text += (has_terms || letters.empty() ? "" : ":") + letters + spaces();
    outline += "|" + letters + "]";
  }

  void terms() {
    text += '/';
    for (std::size_t left = 1 + below(3); left > 0; --left) {
      const bool quoted = below(3) == 0;
      const std::string key = quoted ? "name" : pick({"event", "umask", "inv"});
      const std::string value = quoted ? pick({"a,b", "{x}/<y>", "é :u"}) : pick({"", "1", "0x0"});
      text += spaces() + key;
      if (!value.empty()) text += quoted ? "='" + value + "'" : "=" + value;
      text += left > 1 ? ',' : '/';
      outline += fmt::format("({}={})", key, value);
    }
  }

  std::mt19937 random_;
};

std::string outline(const std::vector<GroupSpec>& groups) {
  std::string text;
  for (const GroupSpec& group : groups) {
    text += fmt::format("{} {}", group.bracketed ? "group" : "single", group.name);
    for (const EventSpec& event : group.members) {
      text += fmt::format("[{}", event.name);
      for (const TermSpec& term : event.terms) {
        text += fmt::format("({}={})", term.key, term.value.value_or(""));
      }
      text += fmt::format("|{}]", event.modifiers);
    }
    text += fmt::format("end {}\n", group.modifiers);
  }
  return text;
}

TEST(Syntax, GeneratedTextParsesToTheGeneratedStructureAndResolves) {
  const TempFolder folder;
  Resolver resolver(x86_machine(folder));
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const Writer writer(seed);
    const auto groups = parse_events(writer.text);
    ASSERT_EQ(outline(groups), writer.outline) << writer.text;
    ASSERT_GE(resolver.resolve(writer.text).size(), groups.size()) << writer.text;
  }
}

TEST(Syntax, MutatedTextResolvesOrFailsWithACaretInRange) {
  constexpr std::string_view kBytes = ",{}<>/:='\"*[ \n.0rux\xc3\xff";
  const TempFolder folder;
  Resolver resolver(hybrid_machine(folder));
  int failures = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Writer writer(seed);
    std::string& text = writer.text;
    for (std::size_t left = 1 + writer.below(3); left > 0; --left) {
      const std::size_t at = writer.below(text.size() + 1);
      const std::size_t removed = writer.below(3);
      const std::size_t added = writer.below(2);
      text.replace(at, removed, added, kBytes[writer.below(kBytes.size())]);
    }
    try {
      EXPECT_FALSE(resolver.resolve(text).empty()) << text;
    } catch (const Error& error) {
      ++failures;
      ASSERT_TRUE(has_caret_in_range(error.what())) << error.what();
    }
  }
  EXPECT_GT(failures, 100);
  EXPECT_LT(failures, 1000);
}

}  // namespace
}  // namespace forge_stat::events
