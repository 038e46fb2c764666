#!/bin/bash
# The C interface of an installed copy: its shared library, and programs in C and in Python.
source "$(dirname "$0")/common.sh"
need_counting
install_and_move

library=$(find "$prefix" -name libforge_stat_c.so.1)
must readelf -d "$library"
grep -qF 'Library soname: [libforge_stat_c.so.1]' log || fail "it has another name: $(<log)"
expect 1 '' '' grep -P 'NEEDED.*\[(?!libc\.so|libm\.so|ld-linux)' log

# It exports what the header declares, and nothing else.
declared=$(grep -oP '^\w.* \**\Kforge_stat_\w+(?=\(.*;)' "$root/include/forge_stat/forge_stat.h" | sort)
expect 0 "$declared" '' bash -c "nm -D --defined-only '$library' | cut -d' ' -f3 | sort"

export PKG_CONFIG_PATH=${library%/*}/pkgconfig LD_LIBRARY_PATH=${library%/*}
# shellcheck disable=SC2162 # pkg-config escapes the space in the prefix with a backslash.
read -a flags < <(pkg-config --cflags --libs forge_stat_c)
compile() { must "${CC:-cc}" "${strict[@]}" "$@" "${flags[@]}"; }

echo '#include <forge_stat/forge_stat.h>' >only.c
must "${CC:-cc}" "${strict[@]}" -std=c89 -I"$prefix/include" -c only.c

compile -std=c99 "$package/c_interface.c" -pthread -o c_interface
expect 0 "$(pkg-config --modversion forge_stat_c)" '' ./c_interface

# shellcheck disable=SC2016 # They are the fences of Markdown.
sed -n '/^```c$/,/^```$/{/^```/!p}' "$root/docs/c-interface.md" >documented.c
compile documented.c -o documented
expect 0 '@(+([0-9]) cycles|no cycles: ?*)' '' ./documented

compile -O2 "$root/examples/counting.c" -o counting
expect 0 "page-faults$u: 100
max_rss: *peak*" '' ./counting

# The interpreter adds a few faults of its own.
expect 0 "page-faults$u: 10[0-4][0-9]
minor-faults$u: 10[0-4][0-9]
cycles*
minor_share: 100.0" '' python3 -B "$root/examples/counting.py"
regions=("$prefix/bin/forge-stat" --regions '-x,' -e page-faults:u)
expect 0 '*' '*touch,1,,calls,*touch,10[0-4][0-9],,page-faults:u,*' \
  "${regions[@]}" python3 -B "$root/examples/counting.py"

compile -O2 "$root/examples/solver.c" -o solver
expect 0 '+([0-9])' '' ./solver
expect 0 '+([0-9])' '*set up,1,,calls*solve,1,,calls*solve/sweep,20,,calls*solve/norm,20,,calls*' \
  "${regions[@]}" ./solver
finish
