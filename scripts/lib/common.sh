# shellcheck shell=bash disable=SC2034 # The scripts that source this file use its variables.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/forge-stat
viewer=$root/src/report/page

# Installed for this machine by scripts/setup, and unpacked for arm64 by arm64_sysroot.
libraries=(libarchive-dev libcli11-dev libfmt-dev libpfm4-dev libzstd-dev nlohmann-json3-dev
  zlib1g-dev)
test_libraries=(libgtest-dev libgmock-dev)

# The version of Clang's tools that is preferred, because Debian 12 and 13 both have it.
clang_version=19

note() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  note "$@"
  exit 125
}

# quietly WHAT COMMAND...: shows COMMAND's output only if it fails, and keeps it off our input.
# If it takes a while, a terminal is told WHAT is going on.
quietly() {
  local what=$1 output status=0
  shift
  output=$("$@" </dev/null 2>&1 | collect_output "$what") || status=$?
  ((status == 0)) || printf '%s\n' "$output" >&2
  return "$status"
}

collect_output() {
  local start
  # Status 1 is the end of the output, and one above 128 is the timeout.
  IFS= read -r -d '' -t 1 start || { (($? > 128)) && [[ -t 2 ]] && note "$1..."; } || true
  printf '%s' "$start"
  cat
}

# shellcheck source=scripts/lib/build.sh
source "$root/scripts/lib/build.sh"
# shellcheck source=scripts/lib/fetch.sh
source "$root/scripts/lib/fetch.sh"
