layerprof_add_program(simpleconv3 simpleconv3.cpp)
layerprof_add_program(transformer transformer.cpp)
layerprof_add_program(quick_start quick_start.cpp)

add_custom_target(run_demo
  COMMAND ${CMAKE_COMMAND} -E env LAYERPROF_OUT=${CMAKE_BINARY_DIR}/simpleconv3.json
          $<TARGET_FILE:simpleconv3>
  DEPENDS simpleconv3 USES_TERMINAL VERBATIM)
