#include "cli/subcommands.hpp"

int main(int argc, char** argv) {
  using namespace forge_stat::impl;
  return dispatch(std::vector<std::string>(argv + (argc > 0 ? 1 : 0), argv + argc),
                  {linux_kernel(), Roots()});
}
