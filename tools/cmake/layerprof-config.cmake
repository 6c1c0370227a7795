# What find_package(layerprof) reads.
include("${CMAKE_CURRENT_LIST_DIR}/layerprof-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/compiled.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/instrument.cmake")
