// Device memory: its allocations, and copies as scopes whose op says which way they go and what
// kind of host memory they have.
#pragma once

#include "layerprof/api/control.hpp"
#include "layerprof/cuda/stream_scope.hpp"

LAYERPROF_INTERNAL_BEGIN

// Managed memory counts as the device's.
enum class MemoryKind { pageable, pinned, device };

constexpr const char* copy_name(MemoryKind from, MemoryKind to) noexcept {
  if (from == MemoryKind::device && to == MemoryKind::device) return "DtoD";
  if (from == MemoryKind::device) return to == MemoryKind::pinned ? "DtoH pinned" : "DtoH pageable";
  if (to == MemoryKind::device) return from == MemoryKind::pinned ? "HtoD pinned" : "HtoD pageable";
  return "HtoH";
}

template <MemoryKind From, MemoryKind To>
struct Copy {
  LAYERPROF_PER_MODULE static constexpr Text name = text_of(copy_name(From, To));
  constexpr Cost cost() const noexcept { return {{}, {}, size_bytes}; }

  std::size_t size_bytes;
};

inline MemoryKind kind_of(const Driver& driver, const void* pointer) noexcept {
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                      CU_POINTER_ATTRIBUTE_IS_MANAGED};
  unsigned type = 0;
  unsigned is_managed = 0;
  void* values[] = {&type, &is_managed};
  driver.pointer_attributes(2, attributes, values, reinterpret_cast<CUdeviceptr>(pointer));
  if (type == 0) return MemoryKind::pageable;
  return type == CU_MEMORYTYPE_HOST && is_managed == 0 ? MemoryKind::pinned : MemoryKind::device;
}

// Null if the copy is not recorded, or CUDA cannot be asked.
inline const Driver* driver_for_copy() noexcept {
  if (listening_recorder() == nullptr) return nullptr;
  const ErrnoGuard errno_guard;
  Gpus* gpus = Gpus::of(*process_registry());
  return gpus != nullptr && gpus->load() == no_incident ? &gpus->driver() : nullptr;
}

template <class AnySite, class Name>
StreamScope copy_scope(cudaStream_t stream, AnySite site, const Name& name, const void* destination,
                       const void* source, std::size_t size_bytes) noexcept {
  const auto open = [&](auto op) { return StreamScope(stream, request(site, name, op)); };
  const Driver* driver = driver_for_copy();
  if (driver == nullptr) return open(Cost{{}, {}, size_bytes});

  constexpr MemoryKind device = MemoryKind::device;
  constexpr MemoryKind pinned = MemoryKind::pinned;
  constexpr MemoryKind pageable = MemoryKind::pageable;
  const MemoryKind from = kind_of(*driver, source);
  const MemoryKind to = kind_of(*driver, destination);
  if (from == device && to == device) return open(Copy<device, device>{size_bytes});
  if (from == device && to == pinned) return open(Copy<device, pinned>{size_bytes});
  if (from == pinned && to == device) return open(Copy<pinned, device>{size_bytes});
  if (from == device) return open(Copy<device, pageable>{size_bytes});
  if (to == device) return open(Copy<pageable, device>{size_bytes});
  return open(Copy<pageable, pageable>{size_bytes});
}

template <class AnySite, class Name>
cudaError_t copy_async(cudaStream_t stream, AnySite site, const Name& name, void* destination,
                       const void* source, std::size_t size_bytes) {
  [[maybe_unused]] const StreamScope scope =
      copy_scope(stream, site, name, destination, source, size_bytes);
  return cudaMemcpyAsync(destination, source, size_bytes, cudaMemcpyDefault, stream);
}

template <class T>
cudaError_t allocate_on_device(T** address, std::size_t size_bytes) {
  const cudaError_t status = cudaMalloc(reinterpret_cast<void**>(address), size_bytes);
  if (status == cudaSuccess) record_allocation("device", *address, size_bytes);
  return status;
}

inline cudaError_t free_on_device(void* address) {
  record_free("device", address);
  return cudaFree(address);
}

LAYERPROF_INTERNAL_END
