# Puts the styles and the scripts into page.html, and that into page_text.hpp.
set(page_dir ${CMAKE_CURRENT_LIST_DIR})
set(page_scripts format.js model.js tree.js charts.js page.js)

file(READ ${page_dir}/page.html page)
file(READ ${page_dir}/page.css styles)
set(scripts "")
foreach(name IN LISTS page_scripts)
  file(READ ${page_dir}/${name} script)
  # They become one module, so they need not import from one another.
  string(REGEX REPLACE "import [^;]*;\n" "" script "${script}")
  string(APPEND scripts "${script}")
endforeach()
string(REPLACE "{{styles}}" "${styles}" page "${page}")
string(REPLACE "{{scripts}}" "${scripts}" page "${page}")

string(HEX "${page}" bytes)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/page_text.hpp
     CONTENT "// Generated from page/.\n#pragma once\ninline constexpr char page_text[] = {${bytes} 0};\n" @ONLY)
list(TRANSFORM page_scripts PREPEND ${page_dir}/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_dir}/page.html ${page_dir}/page.css ${page_scripts})
