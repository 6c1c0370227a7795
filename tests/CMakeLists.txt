include(${PROJECT_SOURCE_DIR}/tools/cmake/dependencies.cmake)
layerprof_require_doctest()
layerprof_require_json()
# This header came with field names, in Boost 1.84.
layerprof_require_headers(layerprof_pfr boost/pfr/core_name.hpp
  CONDA libboost-headers=1.91.0 GIT https://github.com/boostorg/pfr.git TAG boost-1.89.0)
layerprof_require_headers(layerprof_eigen Eigen/Core SUFFIX eigen3
  CONDA eigen=3.4.0 GIT https://gitlab.com/libeigen/eigen.git TAG 3.4.0)

find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(test_support STATIC support/main.cpp support/process.cpp support/reports.cpp support/trace.cpp
            support/$<IF:$<PLATFORM_ID:Windows>,run_windows,run_posix>.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC
  layerprof_development doctest::doctest nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS PRIVATE "EMULATOR=\"${emulator}\"")

# layerprof_add_tests(<program> <files>... THREADED <those of them that TSan builds>...)
function(layerprof_add_tests program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" THREADED)
  set(files ${arg_UNPARSED_ARGUMENTS})
  if(LAYERPROF_SANITIZE STREQUAL thread)
    set(files ${arg_THREADED})
  endif()
  layerprof_add_program(${program} ${files})
  target_link_libraries(${program} PRIVATE test_support)
  # Most of a test file's time, in the compiler and in clang-tidy, goes on the same headers.
  set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 9)

  # A process for each file, since a reset does not give back the paths that earlier tests used.
  foreach(file IN LISTS files)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    string(REPLACE "_test.cpp" "" name ${path})
    add_test(NAME ${name} COMMAND ${program} "--source-file=*/${path}")
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
  endforeach()
endfunction()

# A check of what a compiler makes of the headers.
function(add_build_test name script)
  add_test(NAME build/${name} COMMAND bash ${PROJECT_SOURCE_DIR}/tests/build/${script}.sh ${ARGN})
  set_tests_properties(build/${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

layerprof_add_tests(unit_tests
  analysis/advice_test.cpp
  analysis/filters_test.cpp
  analysis/model_test.cpp
  analysis/pytorch_test.cpp
  analysis/roofline_test.cpp
  analysis/rows_test.cpp
  analysis/views_test.cpp
  c/interface_test.cpp
  collect/capture_test.cpp
  collect/load_test.cpp
  collect/threads_test.cpp
  cost/cost_test.cpp
  cost/ops_test.cpp
  layers/call_test.cpp
  layers/summary_test.cpp
  modules/modules_test.cpp
  platform/platform_test.cpp
  record/adoption_test.cpp
  record/coroutines_test.cpp
  record/deadline_test.cpp
  record/limits_test.cpp
  record/memory_test.cpp
  record/names_test.cpp
  record/out_of_memory_test.cpp
  record/scopes_test.cpp
  record/spans_test.cpp
  report/formats_test.cpp
  report/save_test.cpp
  report/stream_test.cpp
  report/table_test.cpp
  session/recipes_test.cpp
  session/session_test.cpp
  text/text_test.cpp
  THREADED
  collect/capture_test.cpp
  collect/load_test.cpp
  collect/threads_test.cpp
  modules/modules_test.cpp
  platform/platform_test.cpp
  record/adoption_test.cpp
  record/coroutines_test.cpp
  record/memory_test.cpp
  record/spans_test.cpp
  report/stream_test.cpp)
target_sources(unit_tests PRIVATE modules/compiled_out.cpp)
set_source_files_properties(modules/compiled_out.cpp c/interface_test.cpp c/engine.c
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(record/coroutines_test.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -std=c++20)
target_link_libraries(unit_tests PRIVATE layerprof_eigen OpenMP::OpenMP_CXX)
target_compile_definitions(unit_tests PRIVATE
  DATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data"
  PROGRAM_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  FIRST_PLUGIN="$<TARGET_FILE:first_plugin>"
  SECOND_PLUGIN="$<TARGET_FILE:second_plugin>")

foreach(name first second)
  add_library(${name}_plugin MODULE modules/plugin.cpp)
  target_link_libraries(${name}_plugin PRIVATE layerprof_development)
  target_compile_definitions(${name}_plugin PRIVATE PLUGIN_NAME="${name}")
endforeach()
set_target_properties(first_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_options(first_plugin PRIVATE LINKER:--gc-sections)

add_dependencies(unit_tests first_plugin second_plugin)

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(cuda)
endif()

if(LAYERPROF_SANITIZE STREQUAL thread)
  return()
endif()

target_sources(unit_tests PRIVATE c/engine.c)

# Programs that the suite runs, for what takes a process of its own or the real clock.
layerprof_add_program(host_program session/host_program.cpp)
layerprof_add_program(static_session_program session/static_session_program.cpp)
target_compile_options(static_session_program PRIVATE -O0 -fno-exceptions -fno-rtti)

# The same file again as C++20, where fields have names.
layerprof_add_tests(reflect_tests layers/reflect_test.cpp)
add_library(reflect_with_names OBJECT layers/reflect_test.cpp)
target_compile_features(reflect_with_names PRIVATE cxx_std_20)
target_link_libraries(reflect_with_names PRIVATE test_support layerprof_pfr)
target_link_libraries(reflect_tests PRIVATE reflect_with_names layerprof_pfr)

layerprof_add_tests(global_new_tests record/global_new_test.cpp)
set_tests_properties(record/global_new PROPERTIES ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)

layerprof_add_tests(bare_metal_tests bare_metal/bad_input_test.cpp bare_metal/recording_test.cpp)

# The rest gains little from sanitizers.
if(LAYERPROF_SANITIZE)
  return()
endif()

layerprof_add_program(reference_counts cost/reference_counts.cpp)
target_link_libraries(reference_counts PRIVATE nlohmann_json::nlohmann_json)
# These need Linux's own signals, seccomp and limits, which an emulator does not pass on.
if(NOT CMAKE_CROSSCOMPILING)
  layerprof_add_program(life_program session/life_program.cpp)
  target_compile_options(life_program PRIVATE -O0)
  layerprof_add_program(real_time_program session/real_time_program.cpp)
  set(native_tests record/interruptions_test.cpp session/life_test.cpp)
endif()
layerprof_add_tests(program_tests cost/reference_test.cpp session/examples_test.cpp ${native_tests})
target_compile_definitions(program_tests PRIVATE
  DATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data"
  PROGRAM_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  EXAMPLE_DIR="$<TARGET_FILE_DIR:simpleconv3>")

# The rest is the same for any target.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

layerprof_add_program(sample_program cli/sample_program.cpp)
target_include_directories(sample_program PRIVATE .)
layerprof_add_tests(cli_tests cli/compare_test.cpp cli/merge_test.cpp cli/report_test.cpp)
target_compile_definitions(cli_tests PRIVATE
  DATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data"
  PROGRAM_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  COMMAND_DIR="$<TARGET_FILE_DIR:layerprof_cli>")

find_path(relacy_include_dir relacy/relacy.hpp)
if(relacy_include_dir OR DEFINED ENV{CI})
  layerprof_add_program(relacy_tests lock_free/relacy_test.cpp lock_free/checker.cpp)
  target_include_directories(relacy_tests SYSTEM PRIVATE ${relacy_include_dir})
  target_link_libraries(relacy_tests PRIVATE doctest::doctest)
  target_compile_options(relacy_tests PRIVATE -O1 -U_FORTIFY_SOURCE)  # it jumps between stacks
  add_test(NAME lock_free/relacy COMMAND relacy_tests)
else()
  message(STATUS "Relacy is not installed, so the lock-free checks are left out")
endif()

foreach(compiler g++ clang++)
  foreach(script off_means_gone strict errors functions)
    add_build_test(${script}/${compiler} ${script} ${compiler} ${layerprof_pfr_include_dir})
  endforeach()
endforeach()
add_build_test(strict/clang++-19 strict clang++-19)
add_build_test(modules modules clang++ g++)
add_build_test(c/gcc c gcc)
add_build_test(c/clang c clang)
add_build_test(headers headers ${CMAKE_CXX_COMPILER} ${layerprof_pfr_include_dir} ${cuda_include_dirs})
add_build_test(single_header single_header ${CMAKE_CXX_COMPILER} ${layerprof_pfr_include_dir})
add_build_test(subdirectory subdirectory ${CMAKE_CXX_COMPILER} ${CMAKE_COMMAND})
add_build_test(plugin plugin g++)
add_build_test(bare_host bare_host g++)

# Each of these compiles the reports anew, and the unit tests already run those optimised.
foreach(program host_program reference_counts reflect_tests reflect_with_names global_new_tests
        bare_metal_tests sample_program cli_tests)
  target_compile_options(${program} PRIVATE -O0)
endforeach()
set_source_files_properties(c/interface_test.cpp PROPERTIES COMPILE_OPTIONS -O0)

layerprof_add_program(flat_memory soak/flat_memory.cpp)
add_test(NAME soak/flat_memory COMMAND flat_memory)
add_test(NAME soak/load COMMAND ${CMAKE_COMMAND} -E env SOAK_SCOPES=100000000
                                $<TARGET_FILE:unit_tests> --source-file=*/load_test.cpp)
set_tests_properties(soak/flat_memory soak/load PROPERTIES LABELS soak)
