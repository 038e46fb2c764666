#!/bin/bash
# add_subdirectory gives the library, and changes nothing else in the user's project.
source "$(dirname "$0")/common.sh"
need_counting

# With no build type, nothing is optimised.
unset CMAKE_BUILD_TYPE CXXFLAGS
must cmake -S "$package/parent" -B out -DSOURCES="$root"
must cmake --build out -j 2 --verbose
line=$(grep -E -- ' -c .*regions\.cpp' log)
check_regions out/regions

# All that reaches the user's compiler is the public headers and the standard.
line=${line#*"$cxx"} line=${line%% -MD *}
[[ $line == +( )-I?(\")"$root/include"?(\")*( )?(-std=gnu++2[0a]) ]] || fail "flags leak: $line"
expect 0 '' '' grep -qx 'CMAKE_BUILD_TYPE:STRING=' out/CMakeCache.txt

expect 0 '' '' find out/forge-stat -name CMakeFiles -prune -o -type f -executable -print
expect 0 '*Total Tests: 0' '' ctest --test-dir out -N
must cmake --install out --prefix "$work/nothing"
[[ ! -e nothing ]] || fail "it installed $(find nothing -type f)"

must cmake out -DFORGE_STAT_INSTALL=ON
must cmake --build out -j 2
must cmake --install out --prefix "$work/library"
expect 0 '*/libforge_stat.a' '' find library -name '*.a' -o -name '*.1' -o -name bin

# Asking for the command does not bring in its install rules.
must cmake out -DFORGE_STAT_INSTALL=OFF -DFORGE_STAT_COMMAND=ON
expect 0 '*forge_stat_cli*' '' cmake --build out --target help
must cmake --install out --prefix "$work/nothing"
[[ ! -e nothing ]] || fail "with the command, it installed $(find nothing -type f)"
finish
