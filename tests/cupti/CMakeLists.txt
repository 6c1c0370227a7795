# Kernel timing, on stand-ins for the driver and CUPTI. It needs neither a GPU nor CUDA's headers.
add_library(stand_in_driver SHARED stand_in_driver.cpp)
add_library(stand_in_cupti SHARED stand_in_cupti.cpp)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(stand_in_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)
target_include_directories(stand_in_driver PUBLIC ..)
target_link_libraries(stand_in_driver PRIVATE layerprof_development)
target_link_libraries(stand_in_cupti PRIVATE stand_in_driver layerprof_development)
# They declare NVIDIA's functions with types of their own, as layerprof does.
set_source_files_properties(stand_in_driver.cpp stand_in_cupti.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

# layerprof loads the second one itself. An old-style RPATH puts it before any real CUPTI that
# LD_LIBRARY_PATH has.
add_library(stand_ins INTERFACE)
target_link_libraries(stand_ins INTERFACE stand_in_driver)
target_link_options(stand_ins INTERFACE LINKER:--disable-new-dtags)
add_dependencies(stand_ins stand_in_cupti)

layerprof_add_tests(cupti_tests failures_test.cpp graphs_test.cpp kernels_test.cpp missing_test.cpp THREADED kernels_test.cpp)
target_link_libraries(cupti_tests PRIVATE stand_ins)

if(LAYERPROF_SANITIZE)
  return()
endif()

layerprof_add_program(cupti_replay replay.cpp)
target_link_libraries(cupti_replay PRIVATE stand_ins compiled_manual_clock nlohmann_json::nlohmann_json)
set_target_properties(cupti_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME cupti/replay COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/replay.sh $<TARGET_FILE:cupti_replay>
         $<TARGET_FILE:layerprof_cli> ${PROJECT_SOURCE_DIR}/tests/data)

layerprof_add_program(plain_cuda_program plain_program.cpp)
target_link_libraries(plain_cuda_program PRIVATE stand_ins)
set_target_properties(plain_cuda_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

layerprof_add_program(cupti_soak soak.cpp)
target_link_libraries(cupti_soak PRIVATE stand_ins)
target_compile_options(cupti_soak PRIVATE -O1 -ULAYERPROF_COMPILED)
add_test(NAME soak/graph_replays COMMAND cupti_soak)
set_tests_properties(soak/graph_replays PROPERTIES LABELS soak)
