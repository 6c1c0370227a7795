// Interrupts the calling thread after each of its instructions, with the x86 trap flag.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>
#include <functional>

namespace test {

class SingleStepper {
 public:
  // It gets the number of instructions so far, and returns whether to go on interrupting.
  using Handler = std::function<bool(std::uint64_t)>;

  // Gives the number of interruptions.
  template <class Work>
  static std::uint64_t run(Work work, const Handler& each_time) {
    handler = &each_time;
    instructions = 0;
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = on_trap;
    ::sigaction(SIGTRAP, &action, nullptr);
    is_running = true;
    std::raise(SIGTRAP);
    work();
    is_running = false;
    return instructions;
  }

 private:
  static void on_trap(int /*signal*/, siginfo_t* /*info*/, void* context) {
    constexpr greg_t trap_flag = 0x100;
    greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
    flags = is_running && (*handler)(instructions++) ? flags | trap_flag : flags & ~trap_flag;
  }

  static inline const Handler* handler = nullptr;
  static inline volatile std::uint64_t instructions = 0;
  static inline volatile bool is_running = false;
};

}  // namespace test
