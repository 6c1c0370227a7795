// Finds and loads the driver and CUPTI.
#pragma once

#include "layerprof/base/display.hpp"
#include "layerprof/cupti/interface.hpp"
#include "layerprof/os/libraries.hpp"
#include "layerprof/os/system.hpp"

LAYERPROF_COLD_BEGIN
namespace cupti {

inline String failure(const char* function, std::uint32_t error) {
  return concat({function, " failed with error ", integer_text(error)});
}

class Library {
 public:
  // Says what is wrong, if anything. The driver comes first, as CUPTI 13.2 overflows the stack
  // without one.
  String load(bool is_driver_starting = false) {
    if (!can_load_libraries())
      return LAYERPROF_LINUX ? "this program cannot load libraries" : "that needs Linux";
    driver = functions_in<DriverFunctions>(load_library("libcuda.so.1"));
    has_no_gpu = driver.find.source == nullptr;
    if (has_no_gpu) return "there is no CUDA driver";
    if (driver.find.missing != nullptr)
      return concat({"the CUDA driver lacks ", driver.find.missing});
    const int error = is_driver_starting ? 0 : driver.init(0);
    has_no_gpu = error != 0;
    if (has_no_gpu) return failure("cuInit", static_cast<std::uint32_t>(error));

    functions = functions_in<Functions>(find_cupti());
    if (functions.find.source == nullptr)
      return "libcupti.so was not found; put its folder in LD_LIBRARY_PATH";
    if (functions.find.missing != nullptr) return concat({"CUPTI lacks ", functions.find.missing});
    return {};
  }

  Functions functions = functions_in<Functions>(nullptr);
  DriverFunctions driver = functions_in<DriverFunctions>(nullptr);
  bool has_no_gpu = false;  // so the program can use none either

 private:
  // One that the program has loaded or will load; or else the newest that the driver can run.
  LAYERPROF_INLINE void* find_cupti() const {
    int driver_version = 0;
    driver.driver_version(&driver_version);
    for (const auto find : {in_program, in_python, search}) {
      for (int major = larger(driver_version / 1000, 11); major >= 11; --major) {
        char digits[max_number_bytes];
        *write_integer(digits, static_cast<std::uint64_t>(major)) = '\0';
        if (void* library = find(major == 11 ? "11.8" : digits)) return library;
      }
    }
    return nullptr;
  }

  static void* in_program(const char* release) { return loaded("libcupti.so.", release); }

  // PyTorch binds to whichever copy is loaded first, and an older one lacks its symbols.
  static void* in_python(const char* release) {
    const auto version_of =
        bit_cast<const char* (*)()>(symbol_in(load_library(nullptr), "Py_GetVersion"));
    if (version_of == nullptr) return nullptr;
    const char* version = version_of();  // as "3.12.3 (main, ..."
    const Text series{version, 2 + std::strcspn(version + 2, ".")};
    const String beside_program = concat({folder_of(started_path()), ".."});
    const Text roots[] = {text_of(beside_program), environment_value("VIRTUAL_ENV"),
                          environment_value("CONDA_PREFIX")};
    for (const Text root : roots) {
      if (root.size == 0) continue;
      const String wheels = concat({root, "/lib/python", series, "/site-packages/nvidia/"});
      for (const char* folder : {"cu13/lib/", "cuda_cupti/lib/"}) {
        if (void* library = load_from(text_of(wheels), folder, release)) return library;
      }
    }
    return nullptr;
  }

  // With its last slash.
  static Text folder_of(const char* path) noexcept {
    Text folder = text_of(path);
    while (folder.size != 0 && folder.data[folder.size - 1] != '/') --folder.size;
    return folder;
  }

  // The loader's own search, and then where toolkits, conda and Python's wheels put it.
  static void* search(const char* release) {
    if (void* library = load_from(text_of(""), "", release)) return library;
    if (void* runtime = loaded("libcudart.so.", release)) {
      const Text beside = folder_of(module_path_at(symbol_in(runtime, "cudaMalloc")));
      for (const char* folder : {"", "../../cuda_cupti/lib/"}) {
        if (void* library = load_from(beside, folder, release)) return library;
      }
    }
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", ""}) {
      const Text root = *variable == 0 ? text_of("/usr/local/cuda") : environment_value(variable);
      if (root.size == 0) continue;
      for (const char* folder : {"/extras/CUPTI/lib64/", "/lib64/", "/lib/"}) {
        if (void* library = load_from(root, folder, release)) return library;
      }
    }
    return nullptr;
  }

  static void* loaded(const char* stem, const char* release) {
    return loaded_library(concat({stem, release}).c_str());
  }

  static void* load_from(Text root, const char* folder, const char* release) {
    return load_library(concat({root, folder, "libcupti.so.", release}).c_str());
  }

  template <class Table>
  LAYERPROF_NOINLINE static Table functions_in(void* library) noexcept {
    return {{symbol_in, library}};
  }
};

}  // namespace cupti
LAYERPROF_COLD_END
