# shellcheck shell=bash disable=SC2034 # The tests that source this file use its variables.
package=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
# shellcheck source=tests/compat/common.sh
source "$package/../compat/common.sh"
shopt -s extglob

root=$(cd "$package/../.." && pwd -P)
cxx=${CXX:-c++}
strict=(-Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Werror)
# What a name gains when only user mode may be counted.
u='?(:u)'

# must COMMAND...: a step that the rest depends on. Its output is left in the file `log`.
must() {
  "$@" >log 2>&1 && return
  fail "$*"$'\n'"$(<log)"
  finish
}

need_counting() {
  "$forge_stat" --strict -e page-faults true 2>/dev/null || skip "this user may not count events"
}

# check_regions PROGRAM: a build of examples/regions.cpp.
check_regions() {
  expect 0 "page-faults$u: 1000, after an overhead of 0
instructions$u: *
page-faults$u: 25, after an overhead of 0" '*' "$1"
}
