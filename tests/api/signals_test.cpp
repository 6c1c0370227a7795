// on_signal, whose variable is LAYERPROF_ON_SIGNAL.
#include <doctest/doctest.h>
#include <layerprof/layerprof.hpp>

#include <csignal>

TEST_CASE("on_signal is off by default, and a session with it puts the handlers back") {
  layerprof::SessionOptions options;
  CHECK_FALSE(options.on_signal);
  options.on_signal = true;
  options.report = false;
  std::signal(SIGUSR1, SIG_DFL);
  {
    PROFILE_SESSION(options);
    CHECK(std::raise(SIGUSR1) == 0);
  }
  const bool is_default = std::signal(SIGUSR1, SIG_DFL) == SIG_DFL;
  CHECK(is_default);
}
