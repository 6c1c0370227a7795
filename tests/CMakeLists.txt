include(${PROJECT_SOURCE_DIR}/tools/cmake/dependencies.cmake)
layerprof_require(doctest 2.4.9
  CONDA doctest=2.4.12 GIT https://github.com/doctest/doctest.git TAG v2.4.12)
layerprof_require(nlohmann_json 3.11
  CONDA nlohmann_json=3.12.0 GIT https://github.com/nlohmann/json.git TAG v3.12.0)
# This header came with field names, in Boost 1.84.
layerprof_require_headers(layerprof_pfr boost/pfr/core_name.hpp
  CONDA libboost-headers=1.91.0 GIT https://github.com/boostorg/pfr.git TAG boost-1.89.0)
layerprof_require_headers(layerprof_eigen Eigen/Core SUFFIX eigen3
  CONDA eigen=3.4.0 GIT https://gitlab.com/libeigen/eigen.git TAG 3.4.0)

layerprof_add_program(reference_counts cost/reference_counts.cpp)
target_link_libraries(reference_counts PRIVATE nlohmann_json::nlohmann_json)

# Programs that the suite runs, for what takes a process of its own or the real clock.
layerprof_add_program(host_program session/host_program.cpp)
layerprof_add_program(static_session_program session/static_session_program.cpp)
target_compile_options(static_session_program PRIVATE -O0 -fno-exceptions -fno-rtti)

foreach(name first second)
  add_library(${name}_plugin MODULE modules/plugin.cpp)
  target_link_libraries(${name}_plugin PRIVATE layerprof_development)
  target_compile_definitions(${name}_plugin PRIVATE PLUGIN_NAME="${name}")
endforeach()
set_target_properties(first_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_options(first_plugin PRIVATE LINKER:--gc-sections)

layerprof_add_program(unit_tests
  support/main.cpp
  support/process.cpp
  support/reports.cpp
  support/trace.cpp
  analysis/filters_test.cpp
  analysis/model_test.cpp
  analysis/pytorch_test.cpp
  analysis/rows_test.cpp
  analysis/views_test.cpp
  collect/capture_test.cpp
  collect/threads_test.cpp
  cost/cost_test.cpp
  cost/ops_test.cpp
  cost/reference_test.cpp
  layers/call_test.cpp
  layers/reflect_test.cpp
  layers/summary_test.cpp
  modules/compiled_out.cpp
  modules/modules_test.cpp
  platform/platform_test.cpp
  record/limits_test.cpp
  record/names_test.cpp
  record/scopes_test.cpp
  report/formats_test.cpp
  report/save_test.cpp
  report/stream_test.cpp
  report/table_test.cpp
  session/examples_test.cpp
  session/session_test.cpp
  text/text_test.cpp)
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE
  doctest::doctest nlohmann_json::nlohmann_json layerprof_eigen layerprof_pfr ${CMAKE_DL_LIBS})
target_compile_definitions(unit_tests PRIVATE
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  DATA_DIR="${CMAKE_CURRENT_SOURCE_DIR}/data"
  EXAMPLE_DIR="$<TARGET_FILE_DIR:simpleconv3>"
  PROGRAM_DIR="$<TARGET_FILE_DIR:host_program>"
  FIRST_PLUGIN="$<TARGET_FILE:first_plugin>"
  SECOND_PLUGIN="$<TARGET_FILE:second_plugin>")
add_dependencies(unit_tests host_program static_session_program first_plugin second_plugin
                 reference_counts simpleconv3 transformer quick_start train_mlp reflected)

# The same file again as C++20, where fields have names.
add_library(reflect_with_names OBJECT layers/reflect_test.cpp)
target_compile_features(reflect_with_names PRIVATE cxx_std_20)
target_include_directories(reflect_with_names PRIVATE .)
target_link_libraries(reflect_with_names PRIVATE layerprof_development doctest::doctest layerprof_pfr)
target_link_libraries(unit_tests PRIVATE reflect_with_names)

# A process for each file, since a reset does not give back the paths that earlier tests used.
get_target_property(sources unit_tests SOURCES)
list(FILTER sources INCLUDE REGEX "_test.cpp$")
foreach(source IN LISTS sources)
  string(REPLACE "_test.cpp" "" name "${source}")
  add_test(NAME ${name} COMMAND unit_tests "--source-file=*/${source}")
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()

# Checks of what compilers make of the headers. They gain nothing from sanitizers.
if(NOT LAYERPROF_SANITIZE)
  function(add_build_test name script)
    add_test(NAME build/${name}
             COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/build/${script}.sh ${ARGN})
    set_tests_properties(build/${name} PROPERTIES SKIP_RETURN_CODE 77)
  endfunction()

  foreach(compiler g++ clang++)
    foreach(script off_means_gone strict errors)
      add_build_test(${script}/${compiler} ${script} ${compiler} ${layerprof_pfr_include_dir})
    endforeach()
  endforeach()
  add_build_test(headers headers ${CMAKE_CXX_COMPILER} ${layerprof_pfr_include_dir})
  add_build_test(single_header single_header ${CMAKE_CXX_COMPILER} ${layerprof_pfr_include_dir})
  add_build_test(subdirectory subdirectory ${CMAKE_CXX_COMPILER} ${CMAKE_COMMAND})
  add_build_test(plugin plugin g++)
  add_build_test(bare_host bare_host g++)
  add_build_test(cortex_m0 cortex_m0 arm-none-eabi-g++)

  layerprof_add_program(flat_memory soak/flat_memory.cpp)
  add_test(NAME soak/flat_memory COMMAND flat_memory)
  set_tests_properties(soak/flat_memory PROPERTIES LABELS soak)
endif()
