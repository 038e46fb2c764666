#pragma once

#include <array>
#include <cstddef>

namespace forge_stat::impl {

inline constexpr std::size_t kStudentSteps = 1024;

// Entry i is the 97.5% quantile of Student's t with kStudentSteps / i degrees of freedom.
// make_student_table.cpp writes the definition.
extern const std::array<double, kStudentSteps + 1> kStudentQuantiles;

}  // namespace forge_stat::impl
