add_library(scope_library SHARED scope_library.cpp)
target_link_libraries(scope_library PRIVATE layerprof_development)

layerprof_add_program(scope_cost scope_cost.cpp)
target_link_libraries(scope_cost PRIVATE scope_library)
layerprof_add_program(engine_scopes engine_scopes.cpp engine_sites.cpp)
layerprof_add_program(stated_cost stated_cost.cpp)
layerprof_add_program(server_soak server_soak.cpp)
layerprof_add_program(reports reports.cpp)
layerprof_add_program(periodic_save periodic_save.cpp)
layerprof_add_program(worst_case worst_case.cpp)
layerprof_add_program(accuracy accuracy.cpp)

layerprof_add_program(demo_slowdown demo_slowdown.cpp)
foreach(mode with without)
  add_library(demo_${mode} OBJECT demo_network.cpp)
  target_link_libraries(demo_${mode} PRIVATE layerprof_development)
  target_compile_definitions(demo_${mode} PRIVATE STEP_FUNCTION=step_${mode}_profiling main=main_${mode}_profiling)
  # Where a loop happens to lie changes its speed by more than the scopes do.
  target_compile_options(demo_${mode} PRIVATE -falign-functions=64 -falign-loops=64)
  target_link_libraries(demo_slowdown PRIVATE demo_${mode})
  layerprof_add_program(whole_demo_${mode} ${PROJECT_SOURCE_DIR}/examples/simpleconv3.cpp)
  target_compile_options(whole_demo_${mode} PRIVATE -falign-functions=64 -falign-loops=64)
endforeach()
target_compile_definitions(demo_without PRIVATE LAYERPROF_ENABLED=0)
target_compile_definitions(whole_demo_without PRIVATE LAYERPROF_ENABLED=0)

layerprof_add_program(gate_model gate_model.cpp)

add_library(instrumented OBJECT instrumented.cpp)
layerprof_instrument_functions(instrumented)
layerprof_add_program(functions functions.cpp)
target_link_libraries(functions PRIVATE instrumented)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(openblas QUIET IMPORTED_TARGET openblas)
endif()
if(openblas_FOUND)
  layerprof_add_program(peaks peaks.cpp)
  target_link_libraries(peaks PRIVATE PkgConfig::openblas)
  set(run_peaks COMMAND peaks)
else()
  message(STATUS "OpenBLAS is not installed, so the peaks are not compared with it")
endif()

# Tracy's client listens on a socket, so run_benchmarks never runs this one: see docs/performance.md.
find_package(Tracy CONFIG QUIET)
find_path(utl_include_dir UTL/profiler.hpp)
if(Tracy_FOUND AND utl_include_dir)
  layerprof_add_program(engine_scopes_with_peers engine_scopes.cpp engine_sites.cpp)
  target_link_libraries(engine_scopes_with_peers PRIVATE Tracy::TracyClient)
  # The benchmark replaces Tracy's broadcast, which a static Tracy also defines.
  target_link_options(engine_scopes_with_peers PRIVATE LINKER:--allow-multiple-definition)
  target_include_directories(engine_scopes_with_peers SYSTEM PRIVATE ${utl_include_dir})
  target_compile_definitions(engine_scopes_with_peers PRIVATE TRACY_ENABLE WITH_TRACY WITH_UTL)
endif()

set(LAYERPROF_BASELINE "" CACHE PATH "The include folder of another release, which engine_scopes times beside this one")
if(LAYERPROF_BASELINE)
  add_library(baseline_sites OBJECT engine_sites.cpp)
  target_include_directories(baseline_sites PRIVATE ${LAYERPROF_BASELINE})
  target_compile_definitions(baseline_sites PRIVATE SITES_FUNCTION=baseline_sites INTERFACE WITH_BASELINE)
  foreach(program engine_scopes engine_scopes_with_peers)
    if(TARGET ${program})
      target_link_libraries(${program} PRIVATE baseline_sites)
    endif()
  endforeach()
endif()

add_custom_target(run_benchmarks
  COMMAND engine_scopes
  COMMAND stated_cost
  COMMAND scope_cost
  COMMAND worst_case
  COMMAND demo_slowdown $<TARGET_FILE:whole_demo_without> $<TARGET_FILE:whole_demo_with>
  COMMAND accuracy
  COMMAND functions
  ${run_peaks}
  COMMAND reports
  COMMAND periodic_save
  COMMAND server_soak
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/instructions.sh $<TARGET_FILE_DIR:scope_cost>
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/build_cost.sh ${CMAKE_CXX_COMPILER}
  USES_TERMINAL VERBATIM)
