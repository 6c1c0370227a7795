# With the single header, the suite also has CUDA, NVTX and reflection on. Bare metal cannot, and
# Relacy allows no atomic outside its simulation.
if(LAYERPROF_USE_SINGLE_HEADER)
  set(takes_switches $<NOT:$<BOOL:$<TARGET_PROPERTY:KEEPS_SWITCHES_OFF>>>)
  target_compile_definitions(layerprof_development INTERFACE $<${takes_switches}:LAYERPROF_REFLECT=1>)
  target_include_directories(layerprof_development SYSTEM INTERFACE ${layerprof_pfr_include_dir})
  if(CUDAToolkit_FOUND)
    target_compile_definitions(layerprof_development INTERFACE "$<${takes_switches}:LAYERPROF_CUDA=1;LAYERPROF_NVTX=1>")
    target_include_directories(layerprof_development SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  endif()
endif()

add_library(doctest_main STATIC main.cpp)
target_link_libraries(doctest_main PUBLIC layerprof_development doctest::doctest)
target_compile_definitions(doctest_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

add_library(test_support STATIC fixture.cpp prebuilt_reports.cpp process.cpp trace.cpp
            $<IF:$<PLATFORM_ID:Windows>,run_windows,run_posix>.cpp)
target_include_directories(test_support PUBLIC ..)
target_link_libraries(test_support PUBLIC doctest_main nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
target_compile_definitions(test_support
  PUBLIC DATA_DIR="${PROJECT_SOURCE_DIR}/tests/data" PROGRAM_DIR="${PROJECT_BINARY_DIR}/tests"
  PRIVATE WITH_MANUAL_CLOCK "EMULATOR=\"${emulator}\"")

# For programs that are written as a user's are, and so do not include prebuilt_reports.hpp.
set(declarations "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/prebuilt_reports.hpp")
add_library(prebuilt_reports STATIC EXCLUDE_FROM_ALL prebuilt_reports.cpp)
target_include_directories(prebuilt_reports PUBLIC ..)
target_link_libraries(prebuilt_reports PUBLIC layerprof_development)
target_compile_options(prebuilt_reports INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${declarations}>")

add_library(prebuilt_manual_reports INTERFACE)
target_compile_options(prebuilt_manual_reports INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/manual_clock.hpp;${declarations}>")
