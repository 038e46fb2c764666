// Keeps std::locale, and its start-up cost, out of the program.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','

#include "base/format.hpp"

#include <fmt/format-inl.h>

// The templates that fmt's headers declare extern and its own library would hold.
template auto fmt::detail::dragonbox::to_decimal(float) noexcept -> decimal_fp<float>;
template auto fmt::detail::dragonbox::to_decimal(double) noexcept -> decimal_fp<double>;
#if FMT_VERSION < 110000
template void fmt::detail::vformat_to(buffer<char>&, string_view, format_args, locale_ref);
#endif
template auto fmt::detail::thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl(locale_ref) -> char;
