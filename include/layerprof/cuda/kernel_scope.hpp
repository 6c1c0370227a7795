// Scopes in device code, with LAYERPROF_CUDA_KERNEL_SCOPES. Only nvcc compiles this.
#pragma once

#include "layerprof/cuda/gpus.hpp"

#ifdef __CUDACC__

LAYERPROF_INTERNAL_BEGIN

// Each file has its own pointer, since without -rdc a device variable cannot be shared. The host
// points them all at one buffer.
static __constant__ WarpBuffer* this_files_warp_buffer;

class KernelFileEntry {
 public:
  explicit KernelFileEntry(cudaError_t (*locate_pointer)(void**)) noexcept : file_{locate_pointer} {
    if (Registry* registry = process_registry()) gpus_ = Gpus::of(*registry);
    if (gpus_ != nullptr) gpus_->add_kernel_file(file_);
  }
  ~KernelFileEntry() {
    if (gpus_ == nullptr) return;
    flush_devices(gpus_->driver().registry, DeviceWait::briefly);  // while its names can be read
    gpus_->remove_kernel_file(file_);
  }
  KernelFileEntry(const KernelFileEntry&) = delete;
  KernelFileEntry& operator=(const KernelFileEntry&) = delete;

 private:
  KernelFile file_;
  Gpus* gpus_ = nullptr;
};

static cudaError_t locate_this_files_pointer(void** address) {
  if (cudaPeekAtLastError() != cudaSuccess) return cudaErrorNotReady;
  return call_runtime([address] { return cudaGetSymbolAddress(address, this_files_warp_buffer); });
}
static const KernelFileEntry this_kernel_file(locate_this_files_pointer);

#ifdef __CUDA_ARCH__

// Host functions are parsed in this pass too, with the same macros, so these are __host__ as well.
struct Multiprocessor {
  LAYERPROF_ANYWHERE static WarpBuffer* buffer() { return this_files_warp_buffer; }

  // The lowest of the lanes that came here together.
  LAYERPROF_ANYWHERE static bool is_leader() {
    unsigned lower_lanes = 0;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lower_lanes));
    return (__activemask() & lower_lanes) == 0;
  }

  LAYERPROF_ANYWHERE static WarpPlace place() {
    unsigned long long grid = 0;
    unsigned multiprocessor = 0;
    unsigned warp = 0;
    asm("mov.u64 %0, %%gridid;" : "=l"(grid));
    asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
    asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
    return {static_cast<std::uint32_t>(grid), static_cast<std::uint16_t>(multiprocessor),
            static_cast<std::uint16_t>(warp)};
  }

  LAYERPROF_ANYWHERE static std::uint64_t now_ns() {
    unsigned long long ns = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns) : : "memory");
    return ns;
  }

  LAYERPROF_ANYWHERE static std::uint64_t load(const volatile std::uint64_t& word) { return word; }
  LAYERPROF_ANYWHERE static std::uint64_t take_next(std::uint64_t& word) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(&word), 1ULL);
  }
};

using WarpScope = BasicWarpScope<Multiprocessor>;

// The compiler has to finish the value before this point, and may assume nothing of it afterwards.
template <class Value>
LAYERPROF_ANYWHERE void keep_value(Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>,
                "KEEP takes variables that hold plain values.");
  unsigned words[(sizeof value + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (unsigned& word : words) asm volatile("" : "+r"(word) : : "memory");
  memcpy(&value, words, sizeof value);
}

template <class... Values>
LAYERPROF_ANYWHERE void keep_values(Values&... values) {
  (keep_value(values), ...);
}

#endif

LAYERPROF_INTERNAL_END

#endif
