// Uses what differs between C libraries: threads, their names, aligned memory, the environment and
// files. cross.sh and android.sh build it, and read the profile that it saves.
#include <pthread.h>

#include <layerprof/layerprof.hpp>

PROFILE_GLOBAL_NEW();

namespace {

void* work(void* name) {
#if defined(__linux__)
  if (name != nullptr) ::pthread_setname_np(::pthread_self(), static_cast<const char*>(name));
#endif
  PROFILE_SCOPE(name != nullptr ? "on a named thread" : "on an unnamed thread");
  return nullptr;
}

bool run_worker(char* name) {
  pthread_t thread{};
  return ::pthread_create(&thread, nullptr, work, name) == 0 &&
         ::pthread_join(thread, nullptr) == 0;
}

// POSIX refuses an alignment below a pointer's size, which C++ allows.
bool allocates_at_any_alignment() {
  bool is_aligned = true;
  for (std::size_t alignment = 1; alignment <= 4096; alignment *= 2) {
    void* memory = ::operator new (3, std::align_val_t{alignment});
    is_aligned &= reinterpret_cast<std::uintptr_t>(memory) % alignment == 0;
    ::operator delete (memory, std::align_val_t{alignment});
  }
  return is_aligned;
}

}  // namespace

int main() {
  PROFILE_SESSION();
  PROFILE_STEP("step", layerprof::op::Gemm{2, 3, 7});
  char name[] = "decoder";
  return run_worker(name) && run_worker(nullptr) && allocates_at_any_alignment() ? 0 : 1;
}
