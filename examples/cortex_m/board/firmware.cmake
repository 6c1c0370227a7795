# The emulated boards, as: qemu's machine, and its rate in Hz.
set(board_m0 microbit 16000000)
set(board_m4 mps2-an386 25000000)
set(board_m55 mps3-an547 32000000)
set(board_dir ${CMAKE_CURRENT_LIST_DIR})

# add_firmware(<name> <m0|m4|m55> <sources>...) sets `run_firmware` to the command that runs it.
function(add_firmware name core)
  list(GET board_${core} 0 machine)
  list(GET board_${core} 1 hz)
  layerprof_add_program(${name} ${ARGN} ${board_dir}/board.cpp)
  target_include_directories(${name} PRIVATE ${board_dir})
  target_compile_definitions(${name} PRIVATE BOARD_HZ=${hz} LAYERPROF_BARE_METAL=1)
  target_compile_options(${name} PRIVATE -mcpu=cortex-${core} -mthumb -mfloat-abi=soft
    -ffunction-sections -fdata-sections
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-threadsafe-statics>")
  target_link_options(${name} PRIVATE -mcpu=cortex-${core} -mthumb -mfloat-abi=soft
    -nostartfiles --specs=nano.specs -T ${board_dir}/link.ld LINKER:--gc-sections)
  set(run_firmware bash ${board_dir}/run.sh ${machine} $<TARGET_FILE:${name}> PARENT_SCOPE)
endfunction()
