# Puts the styles and each page's scripts into its HTML, and the pages into page_text.hpp.

# embed_page(<name> <scripts>...) adds <name>_page_text to `page_texts`.
function(embed_page name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ OUTPUT_VARIABLE script_files)
  set(html_file ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.html)
  set(style_file ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/page.css)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${html_file} ${style_file} ${script_files})

  file(READ ${html_file} page)
  file(READ ${style_file} styles)
  set(scripts "")
  foreach(file IN LISTS script_files)
    file(READ ${file} script)
    # They become one module, so they need not import from one another.
    string(REGEX REPLACE "import [^;]*;\n" "" script "${script}")
    string(APPEND scripts "${script}")
  endforeach()
  string(REPLACE "{{styles}}" "${styles}" page "${page}")
  string(REPLACE "{{scripts}}" "${scripts}" page "${page}")

  string(HEX "${page}" bytes)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  set(page_texts "${page_texts}inline constexpr char ${name}_page_text[] = {${bytes} 0};\n" PARENT_SCOPE)
endfunction()

set(page_texts "")
embed_page(profile format.js model.js columns.js table.js plot.js icicle.js roofline.js latency.js selection.js
           memory.js run.js text.js profile.js)
embed_page(comparison format.js comparison.js)
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/page_text.hpp
     CONTENT "// Generated from page/.\n#pragma once\n${page_texts}" @ONLY)
