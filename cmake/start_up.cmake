# Links forge-stat so that it starts quickly. A short run spends most of its own time on page faults.
include(CheckLinkerFlag)

# Loading libstdc++ would take longer than everything else that a short run does.
target_link_options(forge-stat PRIVATE -static-libstdc++ -static-libgcc
                    -Wl,--gc-sections,--as-needed,--exclude-libs,ALL,-z,now)

# Packed relocations take one page to read instead of dozens.
check_linker_flag(CXX -Wl,--fatal-warnings,-z,pack-relative-relocs FORGE_STAT_LINKER_PACKS)
if(FORGE_STAT_LINKER_PACKS)
  target_link_options(forge-stat PRIVATE -Wl,-z,pack-relative-relocs)
endif()

# The functions that a plain run calls are placed side by side, so that it touches fewer pages.
# scripts/start-up-order writes their names. A name that no longer exists does no harm.
set(order ${CMAKE_CURRENT_LIST_DIR}/start_up_order.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${order})
file(STRINGS ${order} sections REGEX "^[^#]")
list(TRANSFORM sections REPLACE ".+" "*(.text.\\0 .text.startup.\\0)")
list(JOIN sections "\n" sections)
set(script ${CMAKE_CURRENT_BINARY_DIR}/start_up_order.ld)
file(CONFIGURE OUTPUT ${script} CONTENT "SECTIONS { .text.start_up : {\n*crt*.o(.text)\n${sections}\n} } INSERT AFTER .plt;\n")

check_linker_flag(CXX -Wl,-T,${script} FORGE_STAT_LINKER_ORDERS)
if(FORGE_STAT_LINKER_ORDERS)
  target_link_options(forge-stat PRIVATE -Wl,-T,${script})
  set_property(TARGET forge-stat APPEND PROPERTY LINK_DEPENDS ${script})
endif()
