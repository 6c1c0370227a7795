include(${PROJECT_SOURCE_DIR}/tools/cmake/dependencies.cmake)
layerprof_require_doctest()
layerprof_require_json()
# This header came with field names, in Boost 1.84.
layerprof_require_headers(layerprof_pfr boost/pfr/core_name.hpp
  CONDA libboost-headers=1.91.0 GIT https://github.com/boostorg/pfr.git TAG boost-1.89.0)
layerprof_require_headers(layerprof_eigen Eigen/Core SUFFIX eigen3
  CONDA eigen=3.4.0 GIT https://gitlab.com/libeigen/eigen.git TAG 3.4.0)
find_package(OpenMP REQUIRED COMPONENTS CXX)

if(NOT CMAKE_CROSSCOMPILING)
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND AND DEFINED ENV{CI})
    message(FATAL_ERROR "CI needs the CUDA toolkit")
  endif()
endif()

add_subdirectory(support)

# Tests that start at once would race to set Wine up.
if(WIN32 AND CMAKE_CROSSCOMPILING)
  execute_process(COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} wineboot OUTPUT_QUIET ERROR_QUIET)
endif()

set(LAYERPROF_UNIT_TESTS "" CACHE STRING "Build only the files of unit tests that match this regular expression")

# layerprof_add_tests(<program> <files>... THREADED <those of them that TSan builds>...)
function(layerprof_add_tests program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" THREADED)
  set(files ${arg_UNPARSED_ARGUMENTS})
  if(LAYERPROF_SANITIZE STREQUAL thread)
    set(files ${arg_THREADED})
  endif()
  if(program STREQUAL unit_tests AND LAYERPROF_UNIT_TESTS)
    list(FILTER files INCLUDE REGEX "${LAYERPROF_UNIT_TESTS}|^c/")  # engine.c needs its test
  endif()
  layerprof_add_program(${program} ${files})
  target_link_libraries(${program} PRIVATE test_support)
  # Most of a test file's time in the compiler goes on the same headers.
  set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)

  # A process for each file, since a reset does not give back the paths that earlier tests used.
  foreach(file IN LISTS files)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    string(REPLACE "_test.cpp" "" name ${path})
    add_test(NAME ${name} COMMAND ${program} "--source-file=*/${path}")
    set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 " LABELS ${program})
  endforeach()
endfunction()

layerprof_add_tests(unit_tests
  analysis/advice_conditions_test.cpp
  analysis/advice_test.cpp
  analysis/causes_test.cpp
  analysis/filters_test.cpp
  analysis/kernel_names_test.cpp
  analysis/language_models_test.cpp
  analysis/model_test.cpp
  analysis/op_view_test.cpp
  analysis/pytorch_test.cpp
  analysis/roofline_test.cpp
  analysis/rows_test.cpp
  analysis/views_test.cpp
  c/interface_test.cpp
  profile/additive_figures_test.cpp
  profile/capture_fields_test.cpp
  profile/capture_test.cpp
  profile/intervals_test.cpp
  profile/load_test.cpp
  profile/threads_test.cpp
  cost/attention_test.cpp
  cost/cost_test.cpp
  cost/embedded_test.cpp
  cost/ops_test.cpp
  model/call_test.cpp
  model/summary_test.cpp
  modules/modules_test.cpp
  os/cpu_time_test.cpp
  os/machine_share_test.cpp
  os/platform_test.cpp
  hosted/adoption_test.cpp
  hosted/churn_test.cpp
  hosted/coroutines_test.cpp
  hosted/deadline_test.cpp
  hosted/limits_test.cpp
  hosted/memory_test.cpp
  hosted/names_test.cpp
  hosted/out_of_memory_test.cpp
  hosted/overhead_test.cpp
  hosted/routes_test.cpp
  hosted/scopes_test.cpp
  hosted/spans_test.cpp
  hosted/statistics_test.cpp
  hosted/variants_test.cpp
  hosted/wall_clock_test.cpp
  output/formats_test.cpp
  output/save_test.cpp
  output/stream_test.cpp
  output/table_test.cpp
  output/session/recipes_test.cpp
  output/session/session_test.cpp
  base/list_test.cpp
  base/text_test.cpp
  THREADED
  profile/capture_fields_test.cpp
  profile/capture_test.cpp
  profile/load_test.cpp
  profile/threads_test.cpp
  modules/modules_test.cpp
  os/platform_test.cpp
  hosted/adoption_test.cpp
  hosted/churn_test.cpp
  hosted/coroutines_test.cpp
  hosted/memory_test.cpp
  hosted/routes_test.cpp
  hosted/spans_test.cpp
  output/stream_test.cpp)
target_sources(unit_tests PRIVATE modules/compiled_out.cpp)
set_source_files_properties(modules/compiled_out.cpp c/interface_test.cpp c/engine.c api/c_test.cpp api/from_c.c
                            api/language_models_test.cpp api/convolutions_test.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(hosted/coroutines_test.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -std=c++20)
target_link_libraries(unit_tests PRIVATE layerprof_eigen OpenMP::OpenMP_CXX)
target_compile_definitions(unit_tests PRIVATE
  FIRST_PLUGIN="$<TARGET_FILE:first_plugin>" SECOND_PLUGIN="$<TARGET_FILE:second_plugin>")

foreach(name first second)
  add_library(${name}_plugin MODULE modules/plugin.cpp)
  target_link_libraries(${name}_plugin PRIVATE layerprof_development)
  target_compile_definitions(${name}_plugin PRIVATE PLUGIN_NAME="${name}")
endforeach()
set_target_properties(first_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_options(first_plugin PRIVATE LINKER:--gc-sections)
add_dependencies(unit_tests first_plugin second_plugin)

if(CUDAToolkit_FOUND)
  add_subdirectory(cuda)
else()
  message(STATUS "No CUDA toolkit, so its tests are left out")
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(cupti)
endif()

if(LAYERPROF_SANITIZE STREQUAL thread)
  return()
endif()

target_sources(unit_tests PRIVATE c/engine.c)

# Programs that the suite runs, for what takes a process of its own or the real clock.
layerprof_add_program(host_program output/session/host_program.cpp)
target_link_libraries(host_program PRIVATE compiled_real_clock)
layerprof_add_program(no_tables_program output/session/host_program.cpp)
target_compile_definitions(no_tables_program PRIVATE LAYERPROF_TABLES=0)
layerprof_add_program(static_session_program output/session/static_session_program.cpp)
target_compile_options(static_session_program PRIVATE -fno-exceptions -fno-rtti)

# The same file again as C++20, where fields have names.
layerprof_add_tests(reflect_tests model/reflect_test.cpp)
add_library(reflect_with_names OBJECT model/reflect_test.cpp)
target_compile_features(reflect_with_names PRIVATE cxx_std_20)
target_link_libraries(reflect_with_names PRIVATE test_support layerprof_pfr)
target_link_libraries(reflect_tests PRIVATE reflect_with_names layerprof_pfr)

layerprof_add_tests(global_new_tests hosted/global_new_test.cpp)
set_tests_properties(hosted/global_new PROPERTIES ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)

layerprof_add_tests(bare_metal_tests bare/bad_input_test.cpp bare/recording_test.cpp)
set_target_properties(bare_metal_tests PROPERTIES KEEPS_SWITCHES_OFF ON)

# The rest gains little from sanitizers.
if(LAYERPROF_SANITIZE)
  return()
endif()

layerprof_add_tests(crossing_reset_tests profile/crossing_reset_test.cpp)

layerprof_add_program(reference_counts cost/reference_counts.cpp)
target_link_libraries(reference_counts PRIVATE nlohmann_json::nlohmann_json)
layerprof_add_tests(program_tests cost/reference_test.cpp output/session/examples_test.cpp)
target_compile_definitions(program_tests PRIVATE EXAMPLE_DIR="$<TARGET_FILE_DIR:simpleconv3>")
set_tests_properties(output/session/examples PROPERTIES COST 1)  # the longest starts first

# The rest is the same for any target, or needs Linux's own signals, seccomp and limits, which an
# emulator does not pass on.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

layerprof_add_program(life_program output/session/life_program.cpp)
target_link_libraries(life_program PRIVATE compiled_real_clock)
layerprof_add_program(signal_program output/session/signal_program.cpp)
target_link_libraries(signal_program PRIVATE compiled_real_clock)
layerprof_add_program(ending_program output/session/ending_program.cpp)
target_link_libraries(ending_program PRIVATE compiled_real_clock)
layerprof_add_program(real_time_program output/session/real_time_program.cpp)
layerprof_add_tests(process_tests hosted/interruptions_test.cpp output/session/life_test.cpp output/session/signal_test.cpp)
layerprof_add_tests(no_heap_tests output/no_heap_test.cpp)

layerprof_add_tests(api_tests api/c_test.cpp api/costs_test.cpp api/recording_test.cpp api/reports_test.cpp
                    api/causes_test.cpp api/convolutions_test.cpp api/embedded_test.cpp
                    api/endings_test.cpp api/kernels_test.cpp api/signals_test.cpp api/cuda_timing_test.cpp api/language_models_test.cpp)
add_library(api_instrumented OBJECT api/instrumented.cpp)
layerprof_instrument_functions(api_instrumented)
target_sources(api_tests PRIVATE api/from_c.c)
target_compile_definitions(api_tests PRIVATE LAYERPROF_REFLECT=1)
target_include_directories(api_tests PRIVATE support/tflite_micro)
target_link_libraries(api_tests PRIVATE api_instrumented layerprof_pfr manual_clock)
layerprof_add_tests(api_bare_metal_tests api/bare_metal_test.cpp)
set_target_properties(api_bare_metal_tests PROPERTIES KEEPS_SWITCHES_OFF ON)
add_test(NAME api/command_line COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/api/command_line.sh
         $<TARGET_FILE:layerprof_cli> $<TARGET_FILE:host_program>)
add_test(NAME api/steps_and_kernels COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/api/steps_and_kernels.sh
         $<TARGET_FILE:layerprof_cli> ${CMAKE_CURRENT_SOURCE_DIR}/data/traces/step_counted_twice.json)
add_test(NAME api/run COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/api/run.sh
         $<TARGET_FILE:layerprof_cli> $<TARGET_FILE:host_program>)
add_test(NAME api/functions COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/api/functions.sh
         $<TARGET_FILE:layerprof_cli> $<TARGET_FILE:amp>)
add_test(NAME api/models COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/api/models.sh
         $<TARGET_FILE:layerprof_cli> ${CMAKE_CURRENT_SOURCE_DIR}/data/onnx)
add_test(NAME api/top COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/api/top.sh
         $<TARGET_FILE:layerprof_cli> $<TARGET_FILE:ending_program>)
add_test(NAME api/compiled_mode COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/api/compiled_mode.sh
         ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include $<TARGET_FILE:layerprof_cli>)

target_link_libraries(layerprof_cli PRIVATE compiled_real_clock)
layerprof_add_program(sample_program cli/sample_program.cpp)
target_link_libraries(sample_program PRIVATE compiled_real_clock)
layerprof_add_program(page_program cli/page_program.cpp)
target_link_libraries(page_program PRIVATE compiled_manual_clock)
layerprof_add_tests(cli_tests cli/additive_figures_test.cpp cli/compare_test.cpp cli/kernels_test.cpp cli/merge_test.cpp
                    cli/nsight_test.cpp cli/other_tools_test.cpp cli/trace_counts_test.cpp
                    cli/pytorch_test.cpp cli/report_test.cpp cli/run_test.cpp
                    cli/endings_test.cpp cli/options_test.cpp cli/run_endings_test.cpp cli/top_test.cpp
                    cli/causes_test.cpp cli/model_test.cpp cli/sampled/report_test.cpp cli/sampled/run_test.cpp)
target_include_directories(cli_tests PRIVATE ${PROJECT_SOURCE_DIR}/tools/cli)
target_link_libraries(cli_tests PRIVATE layerprof_flatbuffers layerprof_sqlite)
layerprof_add_program(sampled_program cli/sampled/program.cpp)
target_link_libraries(sampled_program PRIVATE compiled_real_clock)
foreach(kind whole stripped)
  add_library(sampled_${kind} MODULE cli/sampled/library.cpp)
  target_compile_options(sampled_${kind} PRIVATE -O1)
  add_dependencies(sampled_program sampled_${kind})
endforeach()
target_link_options(sampled_stripped PRIVATE -s)
target_compile_options(sampled_program PRIVATE -O1)
target_compile_definitions(sampled_program PRIVATE WHOLE_LIBRARY="$<TARGET_FILE:sampled_whole>"
                           STRIPPED_LIBRARY="$<TARGET_FILE:sampled_stripped>")
target_compile_definitions(cli_tests PRIVATE COMMAND_DIR="$<TARGET_FILE_DIR:layerprof_cli>"
                           PRELOAD_FOLDER="../${CMAKE_INSTALL_LIBDIR}/layerprof")
add_library(other_ggml SHARED cli/other_ggml.cpp)
add_executable(other_ggml_program cli/other_ggml.cpp)
add_executable(static_ggml_program cli/other_ggml.cpp)
target_compile_definitions(other_ggml PRIVATE IS_LIBRARY=1)
target_compile_definitions(other_ggml_program PRIVATE IS_PROGRAM=1)
target_compile_definitions(static_ggml_program PRIVATE IS_LIBRARY=1 IS_PROGRAM=1)
target_link_libraries(other_ggml_program PRIVATE other_ggml)
set_tests_properties(cli/endings cli/run_endings cli/top PROPERTIES COST 1)  # they mostly wait

find_path(relacy_include_dir relacy/relacy.hpp)
if(relacy_include_dir OR DEFINED ENV{CI})
  layerprof_add_program(relacy_tests lock_free/relacy_test.cpp lock_free/checker.cpp)
  target_include_directories(relacy_tests SYSTEM PRIVATE ${relacy_include_dir})
  target_link_libraries(relacy_tests PRIVATE doctest_main)
  target_compile_options(relacy_tests PRIVATE -O1 -U_FORTIFY_SOURCE)  # it jumps between stacks
  set_target_properties(relacy_tests PROPERTIES KEEPS_SWITCHES_OFF ON)
  add_test(NAME lock_free/relacy COMMAND relacy_tests)
else()
  message(STATUS "Relacy is not installed, so the lock-free checks are left out")
endif()

layerprof_add_program(flat_memory soak/flat_memory.cpp)
target_link_libraries(flat_memory PRIVATE compiled_real_clock)
add_test(NAME soak/flat_memory COMMAND flat_memory)
add_test(NAME soak/load COMMAND ${CMAKE_COMMAND} -E env SOAK_SCOPES=100000000
                                $<TARGET_FILE:unit_tests> --source-file=*/load_test.cpp)
add_test(NAME soak/endings COMMAND ${CMAKE_COMMAND} -E env SOAK_ENDINGS=1000
                                   $<TARGET_FILE:cli_tests> "--test-case=a busy program*")
set_tests_properties(soak/flat_memory soak/load soak/endings PROPERTIES LABELS soak)

# The suite builds unoptimised, in a third of the time. These depend on what the optimiser makes of
# the hot path, or run it for long, so they also compile a runtime of their own.
foreach(program real_time_program process_tests flat_memory)
  target_compile_options(${program} PRIVATE -O2 -ULAYERPROF_COMPILED)
endforeach()

# Only clang-tidy reads it.
add_library(whole_library OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/whole_library.cpp)
target_link_libraries(whole_library PRIVATE layerprof_development layerprof_pfr $<TARGET_NAME_IF_EXISTS:with_cuda_headers>)
target_compile_definitions(whole_library PRIVATE LAYERPROF_NVTX=$<TARGET_EXISTS:with_cuda_headers>)

if(NOT LAYERPROF_USE_SINGLE_HEADER)
  add_subdirectory(build)
endif()
