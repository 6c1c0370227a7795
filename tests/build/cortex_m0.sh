#!/usr/bin/env bash
# Recording, the walk and the JSON writer link for a Cortex-M0. With no system calls to link against,
# any use of the heap, thread_local or an atomic instruction would fail.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

"$compiler" -std=c++17 -mthumb -mcpu=cortex-m0 -Os -fno-exceptions -fno-rtti \
  -fno-threadsafe-statics -ffunction-sections -fdata-sections -nostartfiles --specs=nano.specs \
  -Wl,--gc-sections,--entry=start -I"$root/include" "${strict[@]}" "$here/firmware.cpp" -o firmware.elf
arm-none-eabi-nm --demangle firmware.elf >symbols.txt
grep -q 'end_scope' symbols.txt || fail "the recorder is not in the image"
if grep -E 'malloc|_sbrk|printf|__aeabi_[df]' symbols.txt; then
  fail "the image has the heap, printf or floating point"
fi
