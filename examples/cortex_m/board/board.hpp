// An emulated board, which talks to the PC by semihosting. There is no _sbrk, so any use of the
// heap fails to link.
#pragma once

#include <cstddef>
#include <cstdint>

// Its result is the emulator's exit status.
int firmware_main();

// It does nothing unless the firmware defines it.
extern "C" void on_systick();

namespace board {

constexpr std::uint32_t core_hz = BOARD_HZ;

// In the place of a UART.
bool write(const char* text, std::size_t size);

// With an interrupt at the end of each period.
void start_systick(std::uint32_t period_ticks);

inline volatile std::uint32_t& register_at(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace board
