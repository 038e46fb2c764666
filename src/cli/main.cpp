#include "cli/subcommands.hpp"

int main(int argc, char** argv) {
  using namespace forge_stat;
  return cli::dispatch(std::vector<std::string>(argv + (argc > 0 ? 1 : 0), argv + argc),
                       {kernel::linux_kernel(), Roots()});
}
