#!/bin/bash
# The perf shim, from a prefix that was installed and then moved.
source "$(dirname "$0")/common.sh"

install_and_move
shim=$(find "$prefix" -name perf -type f)
[[ $shim == */forge-stat/perf && ! -e $prefix/bin/perf ]] || fail "the shim is at '$shim'"
script real/perf 'printf real; printf " [%s]" "$@"; exit 42'
script wrapper/perf "exec '$shim' \"\$@\""
mkdir -p copy link folder/perf
cp "$shim" copy/
ln -s "$shim" link/perf
shims=${shim%/*}:$work/copy:$work/link:$work/wrapper:$work/folder
perf() { PATH=$shims:$work/real "$shim" "$@"; }

for word in --version version -v; do
  expect 0 "perf version 6.12 ($("$forge_stat" --version))" '' perf "$word"
done

expect 0 '*--topdown*--interval-print*' '' perf stat -h

# Only forge-stat has max_rss.
count=(stat '-x,' -e max_rss /bin/sh -c 'echo ran; exit 7')
row='[1-9]*,bytes,max_rss,*'
expect 7 ran "$row" perf "${count[@]}"
expect 7 ran "$row" perf --no-pager --debug verbose=1 -p --buildid-dir stat "${count[@]}"
expect 7 ran "$row" link/perf "${count[@]}"
expect 7 ran "$row" "$build/libexec/forge-stat/perf" "${count[@]}"
expect 7 ran "$row" env PATH="$prefix/bin" copy/perf "${count[@]}"
expect 127 '' '*forge-stat is neither*' env PATH="$work/real" copy/perf "${count[@]}"
expect 125 '' '*--debugfs-dir is not supported*' perf --debugfs-dir /x "${count[@]}"

expect 42 'real \[record\] \[a b\] \[\]' '' perf record 'a b' ''
expect 42 'real \[--no-pager\] \[stat\] \[report\]' '' perf --no-pager stat report
expect 42 'real \[stat\] *' '' perf stat -ae cs -x, --delay=1 record true
expect 42 'real \[version\] *' '' perf version --build-options
expect 42 'real \[--debug\]' '' perf --debug
expect 42 'real \[\]' '' perf
expect 127 '' '*none on PATH*' timeout 20 env PATH="$shims" perf top

# These words are a command after --, and can be a flag's value or the command's argument.
script real/record 'echo mine'
script real/list 'echo mine'
expect 0 mine '*' perf stat -n -- record
expect 0 mine '*' perf stat -n list
expect 0 mine '' perf stat -n -o report list record
expect 125 '' '*stat record*not supported*' "$forge_stat" stat record true
expect 125 '' '*stat report*not supported*' perf stat --null report

expect 0 $'A=b c\nPATH=/nowhere' '' env -i 'A=b c' PATH=/nowhere "$shim" stat -n --quiet /usr/bin/env
mkdir env && ln -s /usr/bin/env env/perf
expect 0 $'A=b\nPATH=copy:env' '' env -i A=b PATH=copy:env "$shim"
expect 0 "$(ls /proc/self/fd)" '' perf stat -n --quiet /bin/ls /proc/self/fd
finish
