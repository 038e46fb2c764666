#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::inline base {

std::string_view trim(std::string_view text);

// Keeps empty pieces: "a,,b" gives three.
std::vector<std::string_view> split(std::string_view text, char separator);

// The runs of characters between white space.
std::vector<std::string_view> words(std::string_view text);

// Takes the first word off the front of `text`. Empty when there is none.
std::string_view take_word(std::string_view& text);

std::string join(std::span<const std::string> pieces, std::string_view separator);

// "1 run", "2 runs".
std::string plural(std::uint64_t count, std::string_view noun);

// "0-3,8", from numbers in ascending order.
std::string join_ranges(std::span<const int> numbers, std::string_view separator);

// How often, up to `most`, `value` must be multiplied by 10 to reach `least`: 3 for 0.004 and 1.
int decimals_to_reach(double value, double least, int most);

// Empty if it is not set.
std::string_view environment_value(const char* name);

// ASCII only, whatever the locale.
std::string lower(std::string_view text);

// These take the whole text or nothing. Base 0 is decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);
std::optional<std::int64_t> parse_signed(std::string_view text);
std::optional<double> parse_double(std::string_view text);

// The candidate that `typed` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest_name(std::string_view typed,
                                        std::span<const std::string> candidates);

}  // namespace forge_stat::inline base
