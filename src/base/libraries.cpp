// The compiled parts of Asio, Boost.JSON and fmt, built once here. The agent is a static program,
// and distributions ship fmt as a shared library only.

#include <boost/asio/impl/src.hpp>
#include <boost/json/src.hpp>
#include <fmt/format-inl.h>

namespace fmt::detail {

template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;

}  // namespace fmt::detail
