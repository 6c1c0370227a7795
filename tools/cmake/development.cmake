# What layerprof's own programs are built with. None of it reaches a project that uses layerprof.

set(LAYERPROF_SANITIZE "" CACHE STRING "Sanitizers for layerprof's own programs, as for -fsanitize")
option(LAYERPROF_WARNINGS_AS_ERRORS "Fail on a warning in layerprof's own programs" OFF)
option(LAYERPROF_USE_SINGLE_HEADER "Build them on the single header in place of include/" OFF)

if(NOT CMAKE_CXX_STANDARD)
  set(CMAKE_CXX_STANDARD 17)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
enable_language(C)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)

add_library(layerprof_development INTERFACE)
if(LAYERPROF_USE_SINGLE_HEADER)
  # Each of the other headers is a stand-in that includes the single one.
  set(headers ${PROJECT_BINARY_DIR}/single_include)
  file(GLOB_RECURSE names RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.hpp)
  list(REMOVE_ITEM names layerprof/layerprof.hpp)
  foreach(name IN LISTS names)
    file(CONFIGURE OUTPUT ${headers}/${name} CONTENT "#include <layerprof/layerprof.hpp>\n")
  endforeach()
  target_include_directories(layerprof_development INTERFACE ${PROJECT_SOURCE_DIR}/single_include ${headers})
else()
  target_link_libraries(layerprof_development INTERFACE layerprof::layerprof)
endif()
if(NOT CMAKE_SYSTEM_NAME STREQUAL Generic)
  find_package(Threads REQUIRED)
  target_link_libraries(layerprof_development INTERFACE Threads::Threads)
endif()

if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  target_compile_options(layerprof_development INTERFACE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wconversion;-Wshadow>"
    $<$<COMPILE_LANGUAGE:CXX>:-Wold-style-cast>
    # The code that nvcc hands to the host's compiler would fail the other two.
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wconversion,-Wshadow>")
  if(LAYERPROF_WARNINGS_AS_ERRORS)
    target_compile_options(layerprof_development INTERFACE
      $<IF:$<COMPILE_LANGUAGE:CUDA>,-Werror=all-warnings,-Werror>)
  endif()
endif()

if(LAYERPROF_SANITIZE)
  target_compile_options(layerprof_development INTERFACE
    -fsanitize=${LAYERPROF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(layerprof_development INTERFACE -fsanitize=${LAYERPROF_SANITIZE})
endif()

function(layerprof_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE layerprof_development)
endfunction()
