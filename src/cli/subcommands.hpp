#pragma once

#include <span>
#include <string>
#include <vector>

#include "check/harness.hpp"
#include "kernel/machine.hpp"

namespace forge_stat::cli {

// The whole program: runs the subcommand that the first word names, or `stat`, and returns the exit
// status. Errors end here, as a message on stderr.
int dispatch(std::span<const std::string> arguments, const kernel::Machine& machine);

// Each is given the words after its name. It returns the exit status, or throws Error.
int stat_command(std::span<const std::string> words, const kernel::Machine& machine);
int compare_command(std::span<const std::string> words, const kernel::Machine& machine);
int analyze_command(std::span<const std::string> words, const kernel::Machine& machine);
int report_command(std::span<const std::string> words, const kernel::Machine& machine);
int list_command(std::span<const std::string> words, const kernel::Machine& machine);
int check_command(std::span<const std::string> words, const kernel::Machine& machine);

// Every way to write each one's flags, for the message about a flag that belongs to another.
std::vector<std::string> stat_spellings();
std::vector<std::string> compare_spellings();
std::vector<std::string> analyze_spellings();
std::vector<std::string> report_spellings();
std::vector<std::string> list_spellings();
std::vector<std::string> check_spellings();

// `check`, for a kernel whose tasks are not this machine's.
int check_with_harness(std::span<const std::string> words, const kernel::Machine& machine,
                       check::Harness& harness);

}  // namespace forge_stat::cli
