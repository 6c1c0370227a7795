# Somebody else's project, which gets layerprof in the way that WAY names. tests/build/consumer.sh
# copies it out of the checkout.
cmake_minimum_required(VERSION 3.21)
project(engine CXX)
enable_testing()

if(WAY STREQUAL find_package)
  find_package(layerprof 1.0 REQUIRED)
elseif(WAY STREQUAL fetch_content)
  include(FetchContent)
  FetchContent_Declare(layerprof GIT_REPOSITORY ${layerprof_url} GIT_TAG main)
  FetchContent_MakeAvailable(layerprof)
else()
  add_subdirectory(third_party/layerprof)
endif()

add_executable(engine simpleconv3.cpp)
if(COMPILED)
  target_link_libraries(engine PRIVATE layerprof::compiled)
else()
  target_link_libraries(engine PRIVATE layerprof::layerprof)
endif()
install(TARGETS engine)

# Built only when asked for. It shares a profile with a shared library that has its own copy.
add_library(layers SHARED EXCLUDE_FROM_ALL layers.cpp)
add_executable(compiled_engine EXCLUDE_FROM_ALL compiled_engine.cpp)
target_link_libraries(layers PRIVATE layerprof::compiled)
target_link_libraries(compiled_engine PRIVATE layers layerprof::compiled)

# The helper comes with either way. The demo has no hooks, so the C library's empty ones serve.
if(WAY STREQUAL find_package)
  layerprof_instrument_functions(engine EXCLUDE third_party/)
endif()
