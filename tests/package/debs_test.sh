#!/bin/bash
# Usage: debs_test.sh FOLDER
# Installs the folder's .deb files, uses them, and removes them. It runs as root in a minimal Debian
# that is thrown away afterwards: see scripts/test.
set -uo pipefail
shopt -s extglob
[[ -d /srv/checkout && $1 == /srv/shared ]] || { echo "run this with scripts/test package" && exit 1; }
fixtures=/srv/checkout/tests/fixtures
cd /tmp || exit
status=0

# prints PATTERN COMMAND...: it succeeds, and its output has the pattern.
prints() {
  local output
  # shellcheck disable=SC2053 # It is a pattern.
  output=$("${@:2}" 2>&1) && [[ $output == *$1* ]] && return
  printf 'FAILED: %s\n  wanted: %s\n%s\n' "${*:2}" "$1" "$output"
  status=1
}
apt() { prints '' env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -oAcquire::Retries=3 "$@"; }
fails() { ! "$@"; }

use_the_program() {
  seq 200000 >somefile
  prints '+([0-9]) ns+( )user_time*cycles*instructions' \
    forge-stat -e '<user_time,cycles,instructions>' -- gzip -kf somefile
  prints 'sleep*Scheduler*sleep' forge-stat --sched --export-json sched.json -- sleep 0.01
  prints 'Scheduler' forge-stat analyze --sched --timeline t.json.gz "$fixtures/sched/perf.data"
  prints '' gzip -t t.json.gz
  prints 'verdict' forge-stat compare -r 3 -e page-faults true true
}

prints '' fails command -v cc
apt update

echo "Without the recommended packages"
apt install --no-install-recommends "$1"/forge-stat_*.deb
prints '' fails dpkg-query -s libarchive13 libarchive13t64
use_the_program
prints 'install libarchive13' fails forge-stat analyze "$fixtures/sched/collect.tar.xz"
apt purge forge-stat

echo "With them, and with the libraries"
apt install "$1"/*.deb
prints '' fails command -v cc
use_the_program
prints 'Scheduler' forge-stat analyze --sched "$fixtures/sched/collect.tar.xz"
prints 'solve/sweep,20,,calls' forge-stat --regions -x, -e page-faults -- "$1/solver"
prints 'amdzen4*/usr/share/forge-stat/tables' \
  env PERF_CPUID=AuthenticAMD-25-11-1 forge-stat check foreign-leader
prints 'perf version' /usr/libexec/forge-stat/perf --version
prints 'GPL-2' cat /usr/share/doc/forge-stat-tables/copyright

apt purge forge-stat forge-stat-tables libforge-stat-c1 libforge-stat-dev
left=$(find /etc /usr /var /root -iname '*forge?stat*' ! -path '/var/cache/apt/*')
prints '' test -z "$left"
exit "$status"
