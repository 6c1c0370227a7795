#include "board.hpp"

#include <cstring>

using Handler = void (*)();

// From link.ld.
extern "C" {
extern char data_begin[], data_end[], data_in_flash[], zeros_begin[], zeros_end[];
extern Handler constructors_begin[], constructors_end[];
}

namespace {

void ask_debugger(int request, const void* argument) {
  __asm__ volatile("mov r0, %0\n\tmov r1, %1\n\tbkpt 0xab"
                   :
                   : "r"(request), "r"(argument)
                   : "r0", "r1", "memory");
}

[[noreturn]] void exit_with(int status) {
  constexpr int exit_extended = 0x20;
  constexpr int application_exit = 0x20026;
  const int reason[] = {application_exit, status};
  for (;;) ask_debugger(exit_extended, reason);
}

void on_fault() { exit_with(99); }

}  // namespace

bool board::write(const char* text, std::size_t size) {
  constexpr int write_character = 3;
  for (std::size_t i = 0; i < size; ++i) ask_debugger(write_character, text + i);
  return true;
}

void board::start_systick(std::uint32_t period_ticks) {
  // NOLINTNEXTLINE(clang-analyzer-core.FixedAddressDereference): a register
  register_at(0xE000E014) = period_ticks - 1;  // the reload value
  register_at(0xE000E018) = 0;                 // the count
  register_at(0xE000E010) = 7;                 // on, with its interrupt, at the core's rate
}

extern "C" [[gnu::weak]] void on_systick() {}

extern "C" void on_reset() {
  // NOLINTNEXTLINE(clang-analyzer-security.PointerSub): the linker sets them
  std::memcpy(data_begin, data_in_flash, static_cast<std::size_t>(data_end - data_begin));
  // NOLINTNEXTLINE(clang-analyzer-security.PointerSub): likewise
  std::memset(zeros_begin, 0, static_cast<std::size_t>(zeros_end - zeros_begin));
  for (Handler* construct = constructors_begin; construct != constructors_end; ++construct)
    (*construct)();
  exit_with(firmware_main());
}

[[gnu::section(".vectors"), gnu::used]] const Handler vectors[15] = {
    on_reset, on_fault, on_fault, on_fault, on_fault, on_fault, nullptr,   nullptr,
    nullptr,  nullptr,  on_fault, on_fault, nullptr,  on_fault, on_systick};
