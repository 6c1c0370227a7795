# layerprof::compiled. The project that links it builds it, with its own compiler and flags, so an
# installed package holds only its source. Nothing is built for a project that does not link it.

get_property(layerprof_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(NOT TARGET layerprof_compiled AND "CXX" IN_LIST layerprof_languages)
  add_library(layerprof_compiled STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/layerprof.cpp"
              "${CMAKE_CURRENT_LIST_DIR}/layerprof_c.cpp")
  add_library(layerprof::compiled ALIAS layerprof_compiled)
  target_link_libraries(layerprof_compiled PUBLIC layerprof::layerprof)
  target_compile_definitions(layerprof_compiled PUBLIC LAYERPROF_COMPILED=1)
  # Each shared library keeps its own copy to itself, so that any of them can be unloaded.
  set_target_properties(layerprof_compiled PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # With these, a linker that collects unused sections leaves out what the program never calls.
  target_compile_options(layerprof_compiled PRIVATE
    "$<$<CXX_COMPILER_ID:GNU,Clang>:-ffunction-sections;-fdata-sections>")
endif()
unset(layerprof_languages)
