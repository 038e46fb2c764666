# shellcheck shell=bash disable=SC2034,SC2154 # It shares variables with common.sh and its users.
# Fetches what the tests need and the machine's package manager does not install.

debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# Prints the code name of this Debian, or nothing on another system.
debian_release() (
  # shellcheck source=/dev/null
  source /etc/os-release 2>/dev/null
  [[ ${ID-} != debian ]] || echo "${VERSION_CODENAME-}"
)

# Prints 12 or 13, or fails on another system.
debian_version() {
  case $(debian_release) in
    bookworm) echo 12 ;;
    trixie) echo 13 ;;
    *) return 1 ;;
  esac
}

# Prints the address of the Debian mirror that apt uses here, or else Debian's own.
debian_mirror() {
  local release uri
  release=$(debian_release)
  # shellcheck disable=SC2016 # apt expands these.
  uri=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 'Component: main' |
    awk -v release="$release" '!found && release != "" && $2 !~ /^cdrom:/ &&
      ($1 == release || $1 ~ /^((old)*stable|testing)$/) { found = $2 } END { print found }')
  # Debian's cloud images name a file that lists the mirrors.
  if [[ $uri == mirror+file:* ]]; then
    uri=${uri#mirror+file:}
    uri=$(awk '/^[a-z]/ { print $1; exit }' "${uri%/}")
  fi
  echo "${uri:-http://deb.debian.org/debian}"
}

# without WHAT: tests go on without an oracle that cannot be fetched, except with CI=true.
without() {
  if [[ ${CI-} == true ]]; then
    note "$1 could not be fetched, which is a failure with CI=true"
    return 1
  fi
  note "$1 could not be fetched, so what needs it is skipped"
}

# Prints the folder of libperf's source, or nothing if it cannot be had. Only tests and benchmarks
# link it: see cmake/libperf.cmake.
libperf_source() {
  "$root/scripts/lib/kernel-source" libperf lib/perf lib/api lib/zalloc.c include 'arch/*/include' ||
    without libperf
}

# Prints a folder that holds the vendors' tables of Linux 6.12, as FORGE_STAT_TABLES takes it.
kernel_tables() {
  local folder
  folder=$("$root/scripts/lib/kernel-source" tables perf/pmu-events/arch/{x86,arm64}) &&
    echo "$folder/perf/pmu-events/arch"
}

fetch_perf_6_12() { "$root/scripts/lib/perf-6.12" >/dev/null || without "perf 6.12"; }

# Prints the path of promtool, or nothing if it cannot be had. It is only unpacked, because
# installing Debian 12's package would start a server.
promtool_path() {
  local release package=promtool folder
  release=$(debian_release)
  [[ ${release:=bookworm} != bookworm ]] || package=prometheus
  folder=$("$root/scripts/lib/debs" "$release" "$(dpkg --print-architecture)" promtool "$package") &&
    echo "$folder/usr/bin/promtool" && return
  without promtool
}

# Installs what the viewer's lock file names into build/node, unless that is done.
node_packages() (
  local folder=$root/build/node
  lock node && mkdir -p "$folder" && cd "$folder" || exit
  cmp -s "$viewer/package-lock.json" installed-lock.json && exit
  rm -f installed-lock.json
  cp "$viewer"/package{,-lock}.json . && npm ci --ignore-scripts --no-audit --no-fund &&
    cp package-lock.json installed-lock.json
)

# Prints a folder of unpacked arm64 libraries, from the release that the cross compiler is from.
# Any newer compiler can link those of Debian 12.
arm64_sysroot() {
  local release folder suffix=t64
  release=$(debian_release)
  [[ ${release:=bookworm} != bookworm ]] || suffix=
  # The modules that the guest loads need shared libraries, with all that those depend on.
  folder=$("$root/scripts/lib/debs" "$release" arm64 sysroot "${libraries[@]}" \
    "${test_libraries[@]}" libbpf-dev libbpf1 libelf-dev "libelf1$suffix" libdw-dev "libdw1$suffix" \
    libiberty-dev libbz2-1.0 liblzma5 libzstd1 zlib1g) || return
  # Boost's headers are large, and the same for every architecture.
  ln -sT /usr/include/boost "$folder/usr/include/boost" 2>/dev/null ||
    [[ -L $folder/usr/include/boost ]] || return
  echo "$folder"
}

# Prints a folder that holds the guest's libpfm4. That of Debian 13 refuses the events of QEMU's PMU,
# because it looks for another name in sysfs.
guest_libpfm() { "$root/scripts/lib/debs" bookworm arm64 libpfm4 libpfm4; }

# guest_kernel VERSION: prints a folder that holds that arm64 kernel and busybox. Each version comes
# from the release that shipped with it, whatever this machine runs.
guest_kernel() {
  local release=bookworm package=linux-image-cloud-arm64
  case $1 in
    6.1) ;;
    6.12) release=trixie ;;
    linux-image-*) package=$1 ;;
    trixie/linux-image-*) release=trixie package=${1#*/} ;;
    *) die "KERNEL must be 6.1, 6.12 or the name of a linux-image-* meta-package, not '$1'" ;;
  esac
  "$root/scripts/lib/debs" "$release" arm64 "$package" "meta:$package" busybox-static
}

# Prints a folder that holds the headers of Linux 5.10, the oldest that forge-stat compiles against.
old_kernel_headers() {
  "$root/scripts/lib/debs" bullseye "$(dpkg --print-architecture)" linux-5.10 linux-libc-dev
}
