# shellcheck shell=bash disable=SC2154 # scripts/bench sets root.
echo "Hardware counters: instructions, user and kernel, counted on an emulated arm64 PMU"

if quietly "installing packages" "$root/scripts/setup" guest; then
  quietly "building for arm64" build_arm64 read_cost || die "could not build read_cost"
  SMP=1 "$root/scripts/guest" 'sysctl -q -w kernel.perf_user_access=1 && read_cost'
else
  echo "  skipped, because the emulator could not be installed"
  [[ ${CI-} != true ]]
fi
