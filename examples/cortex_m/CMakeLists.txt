include(board/firmware.cmake)

set(CORTEX_M_CORE m4 CACHE STRING "The example's core: m0, m4 or m55")
option(CORTEX_M_SAVE "Have the example write the profile file, with a trace, in place of the table" OFF)

add_firmware(stripes ${CORTEX_M_CORE} main.cpp)
target_compile_definitions(stripes PRIVATE SAVE_PROFILE=$<BOOL:${CORTEX_M_SAVE}>)
add_custom_target(run_cortex_m COMMAND ${run_firmware} DEPENDS stripes USES_TERMINAL VERBATIM)
