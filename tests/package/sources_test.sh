#!/bin/bash
# Each public header compiles alone, and so does the C++ in the documentation.
source "$(dirname "$0")/common.sh"

compiles() { expect 0 '' '' "$cxx" -std=c++20 -fsyntax-only -I"$root/include" "${strict[@]}" "$@"; }

for header in "$root"/include/forge_stat/*; do
  echo "#include <forge_stat/${header##*/}>" >"only_${header##*/}.cpp"
  compiles "only_${header##*/}.cpp"
done

# A block that starts with #include is a whole file. The others are statements, which may use
# `counters`, `pid` and work().
cat >statements.cpp <<'END'
#include <forge_stat/forge_stat.hpp>
#include <iostream>
extern forge_stat::Counters counters;
extern int pid;
void work();
END
awk '
  /^```$/ && file { if (file == "statements.cpp") print "}" >>file; file = "" }
  opened {
    file = /^#include/ ? "whole_" NR ".cpp" : "statements.cpp"
    if (file == "statements.cpp") print "void block_" NR "() {" >>file
    print "#line " FNR " \"" FILENAME "\"" >>file
  }
  file { print >>file }
  { opened = /^```cpp$/ }' "$root/README.md" "$root/docs/library.md"
grep -q 'README\.md' whole_*.cpp || fail "no program was found in the README"
grep -q 'library\.md' statements.cpp || fail "no statements were found in docs/library.md"
for file in whole_*.cpp statements.cpp; do compiles -Wno-shadow "$file"; done
finish
