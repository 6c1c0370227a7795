include(${PROJECT_SOURCE_DIR}/tools/cmake/dependencies.cmake)
layerprof_require_json()
layerprof_require(CLI11 2.1 CONDA cli11=2.5.0 GIT https://github.com/CLIUtils/CLI11.git TAG v2.5.0)
layerprof_require_zlib()
# Releases that are too old have no verifier.h.
layerprof_require_headers(layerprof_flatbuffers flatbuffers/verifier.h
  CONDA flatbuffers=25.12.19 GIT https://github.com/google/flatbuffers.git TAG v25.12.19)

include(GNUInstallDirs)
set(preload_folder ${CMAKE_INSTALL_LIBDIR}/layerprof)
# Later builds link ICU, which the system may lack.
layerprof_require_library(sqlite HEADER sqlite3.h LIBRARY sqlite3 CONDA libsqlite=3.46.1
  INSTALL_AS ${preload_folder}/libsqlite3.so.0
  WITHOUT "the command will not read the exports of Nsight Systems. Debian has it in libsqlite3-dev.")

include(page/embed.cmake)

set(reader_sources
  assemble.cpp chrome.cpp device_work.cpp gpus.cpp onnx_runtime.cpp onnx_runtime_costs.cpp pytorch.cpp
  pytorch_costs.cpp skeleton.cpp splitter.cpp tensorflow.cpp tensorrt.cpp threads.cpp trace.cpp xla.cpp
  nsight/cuda.cpp nsight/database.cpp nsight/export.cpp nsight/nsight.cpp nsight/nvtx.cpp)
list(TRANSFORM reader_sources PREPEND traces/)
list(APPEND reader_sources read/input.cpp read/load.cpp read/other_formats.cpp read/saved_profile.cpp read/steps.cpp)
set(report_sources
  compare/compare.cpp compare/compare_text.cpp compare/measures.cpp compare/timing.cpp
  functions/function_report.cpp functions/mix.cpp
  html/html.cpp html/html_tables.cpp html/html_timeline.cpp merge/merge.cpp merge/models.cpp merge/straggler.cpp
  report/advice.cpp)
set(model_sources model/counts.cpp model/join.cpp model/join_by_name.cpp model/summary.cpp model/tflite.cpp)
layerprof_add_program(layerprof_cli ${reader_sources} ${report_sources} ${model_sources} model/load_model.cpp model/onnx.cpp
                      report/engine_report.cpp report/report.cpp commands.cpp flags.cpp main.cpp)
target_include_directories(layerprof_cli PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(layerprof_cli PRIVATE CLI11::CLI11 layerprof_flatbuffers layerprof_sqlite nlohmann_json::nlohmann_json ZLIB::ZLIB)
# Most of each file's time in the compiler goes on the same templates.
set_target_properties(layerprof_cli PROPERTIES
  OUTPUT_NAME layerprof RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(LAYERPROF_BUILD_CLI AND LAYERPROF_INSTALL)
  install(TARGETS layerprof_cli COMPONENT command)
endif()

# `layerprof run` needs Linux's loader.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  file(RELATIVE_PATH preload_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/layerprof)

  # layerprof_add_preloaded(<target> <files in tools/preload>...)
  function(layerprof_add_preloaded target)
    list(TRANSFORM ARGN PREPEND ../preload/)
    add_library(${target} MODULE ${ARGN})
    target_link_libraries(${target} PRIVATE layerprof_development ${CMAKE_DL_LIBS})
    target_compile_definitions(${target} PRIVATE LAYERPROF_TABLES=0)
    # It needs headers that the single one leaves out.
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    # With a C++ runtime of its own, it brings none into a program that needs a newer one.
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--exclude-libs,ALL
                        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/../preload/exports.map)
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} KEEPS_SWITCHES_OFF ON
                          INTERPROCEDURAL_OPTIMIZATION OFF # which would lose the versions of symbols
                          UNITY_BUILD ON)
    add_dependencies(layerprof_cli ${target})
    if(LAYERPROF_BUILD_CLI AND LAYERPROF_INSTALL)
      install(TARGETS ${target} LIBRARY DESTINATION ${preload_folder} COMPONENT command)
    endif()
  endfunction()

  layerprof_add_preloaded(layerprof_preload intents.cpp leaving.cpp node_hooks.cpp preload.cpp)
  # These two take the place of more of the C library, so only their flags load them.
  layerprof_add_preloaded(layerprof_sampler sampler/sampler.cpp)
  layerprof_add_preloaded(layerprof_malloc malloc.cpp)
  foreach(target layerprof_sampler layerprof_malloc)
    # They run in a signal handler or inside malloc, where the loader must not.
    target_compile_options(${target} PRIVATE -ftls-model=initial-exec)
    target_link_options(${target} PRIVATE LINKER:-z,now)
  endforeach()

  target_sources(layerprof_cli PRIVATE functions/collector.cpp functions/symbols.cpp helpers.cpp run/folder.cpp run/launch.cpp
                 run/run.cpp top/interval.cpp top/terminal.cpp top/top.cpp)
  target_compile_definitions(layerprof_cli PRIVATE LAYERPROF_PRELOAD_FOLDER="${preload_from_command}")
  # Later builds link zstd, which the system may lack.
  layerprof_require_library(libelf HEADER gelf.h LIBRARY elf CONDA elfutils=0.187
    INSTALL_AS ${preload_folder}/libelf.so.1
    WITHOUT "`layerprof run --functions` will name no functions. Debian has it in libelf-dev.")
  target_link_libraries(layerprof_cli PRIVATE layerprof_libelf ${CMAKE_DL_LIBS})
  set_target_properties(layerprof_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${preload_from_command}")

  include(../onnx/onnx.cmake)
endif()
target_compile_definitions(layerprof_cli PRIVATE LAYERPROF_HAS_ONNX=$<TARGET_EXISTS:layerprof_onnx>)

if(LAYERPROF_BUILD_FUZZER)
  layerprof_add_program(fuzz_model ${model_sources} ${PROJECT_SOURCE_DIR}/tests/cli/fuzz_model.cpp)
  target_include_directories(fuzz_model PRIVATE .)
  target_link_libraries(fuzz_model PRIVATE layerprof_flatbuffers -fsanitize=fuzzer)
  target_compile_options(fuzz_model PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_model PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

  layerprof_add_program(fuzz_reader ${reader_sources} ${report_sources} model/summary.cpp
                        ${PROJECT_SOURCE_DIR}/tests/cli/fuzz_reader.cpp)
  target_include_directories(fuzz_reader PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(fuzz_reader PRIVATE layerprof_sqlite nlohmann_json::nlohmann_json ZLIB::ZLIB -fsanitize=fuzzer)
  target_compile_options(fuzz_reader PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_reader PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
