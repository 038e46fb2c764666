// Runs during the build, and writes the definition of kStudentQuantiles to the file that it is
// given.

#include <boost/math/distributions/students_t.hpp>
#include <cstdio>

#include "compare/student_table.hpp"

int main(int argc, char** argv) {
  using forge_stat::impl::kStudentSteps;
  if (argc != 2 || std::freopen(argv[1], "w", stdout) == nullptr) return 1;
  std::puts(
      "#include \"compare/student_table.hpp\"\n"
      "const std::array<double, forge_stat::impl::kStudentSteps + 1>\n"
      "    forge_stat::impl::kStudentQuantiles{");
  for (std::size_t step = 0; step <= kStudentSteps; ++step) {
    const double freedom = double{kStudentSteps} / static_cast<double>(step);  // Infinite at first.
    std::printf("%.17g,\n", quantile(boost::math::students_t(freedom), 0.975));
  }
  std::puts("};");
  return std::fclose(stdout) == 0 ? 0 : 1;
}
