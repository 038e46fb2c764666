# shellcheck shell=bash disable=SC2154 # common.sh sets root.
# Builds the presets of CMakePresets.json, each in the folder build/PRESET.

# configure PRESET [CMAKE_OPTION...]: starts afresh, unless the folder has the same settings.
configure() (
  local folder=$root/build/$1 settings
  settings="$root $(cksum <"$root/CMakePresets.json") ${*:2}"
  lock "$1" || exit
  [[ -f $folder/options && $(<"$folder/options") == "$settings" ]] && exit
  rm -rf "$folder"
  cmake -S "$root" --preset "$@" && printf '%s\n' "$settings" >"$folder/options"
)

# build PRESET [TARGET...]
build() (
  lock "$1" && ninja -C "$root/build/$1" -j "$(nproc)" "${@:2}"
)

# Holds build/NAME until the calling subshell ends.
lock() {
  mkdir -p "$root/build" && exec 9>"$root/build/$1.lock" && flock 9
}

build_release() { configure release && build release; }

# Everything that this machine's compiler can build, with warnings as errors.
build_dev() {
  local libperf
  libperf=$(libperf_source) && configure dev -DFORGE_STAT_LIBPERF="$libperf" && build dev
}

# build_arm64 TARGET...
build_arm64() {
  local sysroot
  sysroot=$(arm64_sysroot) && configure arm64 -DCMAKE_FIND_ROOT_PATH="$sysroot" && build arm64 "$@"
}
