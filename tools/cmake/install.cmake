# The headers, a CMake package, a pkg-config file, and an archive of them. All of it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/layerprof)
set(pkgconfig_dir ${CMAKE_INSTALL_DATADIR}/pkgconfig)

install(DIRECTORY include/layerprof DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/layerprof COMPONENT library)
install(TARGETS layerprof EXPORT layerprof INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT layerprof NAMESPACE layerprof:: FILE layerprof-targets.cmake DESTINATION ${package_dir}
        COMPONENT library)

# A program written against one release works with every later one.
write_basic_package_version_file(layerprof-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES tools/cmake/layerprof-config.cmake tools/cmake/instrument.cmake
              tools/cmake/compiled.cmake tools/cmake/layerprof.cpp tools/cmake/layerprof_c.cpp
              ${PROJECT_BINARY_DIR}/layerprof-config-version.cmake
        DESTINATION ${package_dir} COMPONENT library)

file(RELATIVE_PATH headers_from_pkgconfig
     ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(system_libraries "-lpthread -ldl")
endif()
configure_file(tools/cmake/layerprof.pc.in layerprof.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/layerprof.pc DESTINATION ${pkgconfig_dir} COMPONENT library)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  if(NOT LAYERPROF_BUILD_CLI)  # headers suit any system
    set(CPACK_PACKAGE_FILE_NAME layerprof-${PROJECT_VERSION})
  endif()
  include(CPack)
endif()
