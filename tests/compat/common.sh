# shellcheck shell=bash disable=SC2034 # The tests that source this file use its variables.
# Each test takes the build folder as its argument, and ends by calling `finish`.
set -uo pipefail
export LC_ALL=C

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
build=$(cd "${1:?give the build folder}" && pwd -P)
forge_stat=$build/bin/forge-stat
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
failures=0

fail() {
  printf 'FAILED: %s\n' "$*"
  ((++failures))
}

finish() { exit $((failures > 0)); }

skip() {
  [[ ${CI-} != true ]] || { fail "$*" && finish; }
  echo "skipped: $*"
  exit 77
}

# expect STATUS STDOUT STDERR COMMAND...: the streams are matched as globs.
expect() {
  local out err status=0
  out=$("${@:4}" 2>"$work/stderr" </dev/null) || status=$?
  err=$(<"$work/stderr")
  # shellcheck disable=SC2053 # They are globs.
  [[ $status == "$1" && $out == $2 && $err == $3 ]] ||
    fail "${*:4}"$'\n'"  wanted $1, '$2', '$3'"$'\n'"  got $status, '${out:0:2000}', '$err'"
}

# script PATH LINE
script() {
  mkdir -p "${1%/*}"
  printf '#!/bin/sh\n%s\n' "$2" >"$1"
  chmod +x "$1"
}

# Installs, then moves the whole prefix to $prefix.
install_and_move() {
  prefix="$work/moved prefix"
  # Naming the only component keeps the manifest of a real installation from being overwritten.
  cmake --install "$build" --component Unspecified --prefix "$work/first" >/dev/null || exit
  mv "$work/first" "$prefix" || exit
}

need_perf_6_12() {
  perf_6_12=$("$here/../../scripts/lib/perf-6.12") || skip "Debian's perf 6.12 cannot be fetched"
}
