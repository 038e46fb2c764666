# shellcheck shell=bash disable=SC2034 # The scripts that source this file use its variables.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/forge-stat

# Installed for this machine by scripts/setup, and unpacked for arm64 by arm64_sysroot.
libraries=(libarchive-dev libfmt-dev libpfm4-dev libzstd-dev nlohmann-json3-dev)
test_libraries=(libgtest-dev libgmock-dev)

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

# configure NAME CMAKE_OPTION...: prepares build/NAME, unless it is ready with the same options.
configure() (
  local folder=$root/build/$1
  local options=(-S "$root" -B "$folder" -G Ninja -DCMAKE_BUILD_TYPE=Release "${@:2}")
  lock "$1" || exit
  [[ -f $folder/options && $(<"$folder/options") == "${options[*]}" ]] && exit
  rm -rf "$folder"
  cmake "${options[@]}" && printf '%s\n' "${options[*]}" >"$folder/options"
)

# build NAME [TARGET...]
build() (
  lock "$1" && ninja -C "$root/build/$1" -j "$(nproc)" "${@:2}"
)

# Holds build/NAME until the calling subshell ends.
lock() {
  mkdir -p "$root/build" && exec 9>"$root/build/$1.lock" && flock 9
}

# Everything that this machine's compiler can build, with warnings as errors.
build_native() {
  local libperf
  libperf=$(libperf_source) &&
    configure native -DFORGE_STAT_PCH=ON -DFORGE_STAT_WERROR=ON -DFORGE_STAT_BENCHMARKS=ON \
      -DFORGE_STAT_LIBPERF="$libperf" &&
    build native
}

# Prints the folder of libperf's source, or nothing if it cannot be had. With CI=true that fails.
libperf_source() {
  "$root/scripts/lib/libperf" && return
  note "libperf could not be fetched, so what needs it is skipped"
  [[ ${CI-} != true ]]
}

# Installs what package-lock.json names, unless that is done.
node_packages() (
  local installed=$root/node_modules/.installed-lock.json
  lock node && cd "$root" || exit
  cmp -s package-lock.json "$installed" && exit
  npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json "$installed"
)

# build_arm64 TARGET...
build_arm64() {
  local sysroot
  sysroot=$(arm64_sysroot) &&
    configure arm64 --toolchain "$root/cmake/arm64.cmake" -DCMAKE_FIND_ROOT_PATH="$sysroot" \
      -DFORGE_STAT_PCH=ON -DFORGE_STAT_BENCHMARKS=ON &&
    build arm64 "$@"
}

# These two print a folder of unpacked packages.
arm64_sysroot() {
  "$root/scripts/lib/debs" arm64 sysroot "${libraries[@]}" "${test_libraries[@]}" libpfm4
}

guest_kernel() {
  local package
  case $1 in
    6.1) package=linux-image-cloud-arm64 ;;
    6.12) package=linux-image-6.12-cloud-arm64 ;;
    linux-image-*) package=$1 ;;
    *) die "KERNEL must be 6.1, 6.12 or the name of a linux-image-* meta-package, not '$1'" ;;
  esac
  "$root/scripts/lib/debs" arm64 "$package" "meta:$package" busybox-static
}
