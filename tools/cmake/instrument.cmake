# layerprof_instrument_functions(<target> [EXCLUDE <part of a path>...])
#
# Has the compiler instrument each of the target's functions, for PROFILE_ALL_FUNCTIONS(). With g++,
# it leaves out those in the system's headers, in layerprof's, and in files whose path has such a part.
# Clang has no such list: it instruments what is left after inlining, and layerprof filters by name.
function(layerprof_instrument_functions target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCLUDE)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    set(flags -finstrument-functions-after-inlining)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # g++ matches these against paths as it spells them, which a cross compiler does its own way.
    set(excluded ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} /include/c++/ include/layerprof/
                 layerprof.hpp ${arg_EXCLUDE})
    list(JOIN excluded "," excluded)
    set(flags -finstrument-functions -finstrument-functions-exclude-file-list=${excluded})
  else()
    message(FATAL_ERROR "layerprof_instrument_functions needs g++ or clang.")
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")
endfunction()
