# Joins the headers into single_include/layerprof/layerprof.hpp.
#
#   cmake -P tools/amalgamate.cmake             writes it
#   cmake -DCHECK=ON -P tools/amalgamate.cmake  fails if it is stale
cmake_minimum_required(VERSION 3.21)

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(target "${root}/single_include/layerprof/layerprof.hpp")

# Sets `expanded` to the header's text, with each of ours in place of its first #include.
function(expand header)
  get_property(is_done GLOBAL PROPERTY "done_${header}")
  if(is_done)
    set(expanded "" PARENT_SCOPE)
    return()
  endif()
  set_property(GLOBAL PROPERTY "done_${header}" TRUE)

  file(READ "${root}/include/${header}" rest)
  string(REPLACE "#pragma once\n" "" rest "${rest}")
  set(text "// ---- ${header}\n")
  while(rest MATCHES "#include \"(layerprof/[^\"]+)\"\n")
    set(directive "${CMAKE_MATCH_0}")
    expand("${CMAKE_MATCH_1}")
    string(FIND "${rest}" "${directive}" start)
    string(LENGTH "${directive}" length)
    math(EXPR end "${start} + ${length}")
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${end} -1 rest)
    string(APPEND text "${before}${expanded}")
  endwhile()
  set(expanded "${text}${rest}" PARENT_SCOPE)
endfunction()

# A header stands only once, so none that others need may first be met inside an #if. Reflection
# goes last for that reason, and the sink, which it needs on bare metal too, goes first.
set_property(GLOBAL PROPERTY done_layerprof/layers/reflect.hpp TRUE)
expand(layerprof/text/sink.hpp)
set(first "${expanded}")
expand(layerprof/layerprof.hpp)
string(REPLACE "#if LAYERPROF_REFLECT\n#endif\n" "" middle "${expanded}")
set_property(GLOBAL PROPERTY done_layerprof/layers/reflect.hpp FALSE)
expand(layerprof/layers/reflect.hpp)
set(expanded "${first}${middle}\n#if LAYERPROF_REFLECT\n${expanded}#endif\n")
string(REGEX REPLACE "\n\n\n+" "\n\n" expanded "${expanded}")
file(READ "${root}/LICENSE" licence)
set(result "// Generated from include/ by `cmake -P tools/amalgamate.cmake`. Do not edit.\n")
string(APPEND result "/*\n${licence}*/\n#pragma once\n\n${expanded}")

if(NOT CHECK)
  file(WRITE "${target}" "${result}")
  return()
endif()
file(READ "${target}" present)
if(NOT present STREQUAL result)
  message(FATAL_ERROR "The single header is stale. Run: cmake -P tools/amalgamate.cmake")
endif()
