# Joins the headers into single_include/layerprof: layerprof.hpp, and layerprof.h for C.
#
#   cmake -P tools/amalgamate.cmake             writes it
#   cmake -DCHECK=ON -P tools/amalgamate.cmake  fails if it is stale
cmake_minimum_required(VERSION 3.21)

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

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

function(write_header name text)
  set(target "${root}/single_include/layerprof/${name}")
  string(REGEX REPLACE "\n\n\n+" "\n\n" text "${text}")
  file(READ "${root}/LICENSE" licence)
  set(result "// Generated from include/ by `cmake -P tools/amalgamate.cmake`. Do not edit.\n")
  string(APPEND result "/*\n${licence}*/\n#pragma once\n\n${text}")
  if(NOT CHECK)
    file(WRITE "${target}" "${result}")
    return()
  endif()
  file(READ "${target}" present)
  if(NOT present STREQUAL result)
    message(FATAL_ERROR "The single ${name} is stale. Run: cmake -P tools/amalgamate.cmake")
  endif()
endfunction()

# A header stands only once, so none that others need may first be met inside an #if. Those that
# scope.hpp includes by a switch go last for that reason, and the sink, which they need on bare
# metal too, goes first.
file(READ "${root}/include/layerprof/scope.hpp" scope)
set(switched_include "(#if [^\n]+\n)#include \"([^\"]+)\"\n#endif\n")
string(REGEX MATCHALL "${switched_include}" extras "${scope}")
foreach(extra IN LISTS extras)
  string(REGEX MATCH "${switched_include}" extra "${extra}")
  set_property(GLOBAL PROPERTY done_${CMAKE_MATCH_2} TRUE)
endforeach()

expand(layerprof/text/sink.hpp)
set(joined "${expanded}")
expand(layerprof/layerprof.hpp)
string(REGEX REPLACE "#if [^\n]+\n#endif\n" "" expanded "${expanded}")
string(APPEND joined "${expanded}")
foreach(extra IN LISTS extras)
  string(REGEX MATCH "${switched_include}" extra "${extra}")
  set(condition "${CMAKE_MATCH_1}")
  set_property(GLOBAL PROPERTY done_${CMAKE_MATCH_2} FALSE)
  expand(${CMAKE_MATCH_2})
  string(APPEND joined "\n${condition}${expanded}#endif\n")
endforeach()
write_header(layerprof.hpp "${joined}")

set_property(GLOBAL PROPERTY done_layerprof/short_macros.h FALSE)
expand(layerprof/layerprof.h)
write_header(layerprof.h "${expanded}")
