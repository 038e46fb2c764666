#include "events/modifiers.hpp"

#include <algorithm>

#include "events/probe_points.hpp"
#include "events/text_error.hpp"

namespace forge_stat::events {
namespace {

constexpr std::string_view kLetters = "ukhIGHpPSDWe";
constexpr unsigned kMaxPrecise = 3;

void check(std::string_view letters) {
  for (std::size_t at = 0; at < letters.size(); ++at) {
    const std::string_view letter = letters.substr(at, 1);
    if (!only_modifier_letters(letter)) {
      throw EventTextError(letter, "unknown modifier " + brief(letter),
                           "the modifiers are u k h I G H p P S D W e");
    }
    const auto earlier = std::count(letters.begin(), letters.begin() + at, letter[0]);
    if (letter != "p" && earlier > 0) {
      throw EventTextError(letter, "modifier " + brief(letter) + " is repeated");
    }
    if (earlier == kMaxPrecise) throw EventTextError(letter, "the highest precision is 'ppp'");
  }
}

}  // namespace

bool only_modifier_letters(std::string_view text) {
  return text.find_first_not_of(kLetters) == std::string_view::npos;
}

// S (read on each sample) and W (split the group if need be) ask for nothing when counting.
void Modifiers::add(std::string_view letters) {
  check(letters);
  for (const char letter : letters) {
    user |= letter == 'u';
    kernel |= letter == 'k';
    hypervisor |= letter == 'h';
    non_idle |= letter == 'I';
    guest |= letter == 'G';
    host |= letter == 'H';
    most_precise |= letter == 'P';
    pinned |= letter == 'D';
    exclusive |= letter == 'e';
    if (letter == 'p' && precise < kMaxPrecise) ++precise;
  }
}

void Modifiers::apply_to(Event& event) const {
  if (event.tool) return;
  event.levels_chosen = chooses_levels();
  event.guest_chosen = guest || host;
  event.most_precise = most_precise;
  for (Encoding& encoding : event.encodings) {
    perf_event_attr& attr = encoding.attr;
    attr.exclude_user = event.levels_chosen && !user;
    attr.exclude_kernel = event.levels_chosen && !kernel;
    attr.exclude_hv = event.levels_chosen && !hypervisor;
    attr.exclude_host = event.guest_chosen && !host;
    attr.exclude_guest = event.guest_chosen ? !guest : is_core_pmu(encoding.kind);
    attr.exclude_idle = non_idle;
    attr.precise_ip = (most_precise ? kMaxPrecise : precise) & kMaxPrecise;
    attr.pinned = pinned;
    attr.exclusive = exclusive;
  }
}

std::string user_only_name(const std::string& name) {
  if (const auto point = ProbePointName::parse(name); point && point->target.find('/') == name.npos)
    return name + (point->modifiers().empty() ? ":u" : "u");
  const std::size_t last = name.find_last_of(":/");
  const bool ends_in_modifiers =
      last != std::string::npos && only_modifier_letters(std::string_view(name).substr(last + 1));
  return name + (ends_in_modifiers ? "u" : ":u");
}

}  // namespace forge_stat::events
