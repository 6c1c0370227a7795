# Gets a header-only dependency of the tests: from the system if it is there, else from conda-forge
# if micromamba is on PATH, else from its own repository.

include(FetchContent)

set(LAYERPROF_DEPENDENCY_DIR "${CMAKE_BINARY_DIR}/dependencies"
    CACHE PATH "Where dependencies from conda-forge are installed")
find_program(LAYERPROF_MICROMAMBA micromamba)

# layerprof_install_from_conda(<spec> [WITH_DEPENDENCIES]) sets `prefix` to where it is, or would be.
# One that was installed earlier, or copied from another machine, needs no micromamba.
function(layerprof_install_from_conda spec)
  string(REPLACE "=" "-" folder "${spec}")
  string(REPLACE "*" "" folder "${folder}")
  if(NOT "WITH_DEPENDENCIES" IN_LIST ARGN)
    set(alone --no-deps)
  endif()
  set(prefix "${LAYERPROF_DEPENDENCY_DIR}/${folder}")
  set(prefix "${prefix}" PARENT_SCOPE)
  if(EXISTS "${prefix}/installed" OR NOT LAYERPROF_MICROMAMBA)
    return()
  endif()
  message(STATUS "Installing ${spec} from conda-forge")
  file(REMOVE_RECURSE "${prefix}")
  execute_process(
    COMMAND "${LAYERPROF_MICROMAMBA}" create --yes --quiet ${alone} --override-channels
            --channel conda-forge --prefix "${prefix}" "${spec}"
    RESULT_VARIABLE status)
  if(status EQUAL 0)
    file(TOUCH "${prefix}/installed")
  else()
    message(WARNING "micromamba could not install ${spec}")
  endif()
endfunction()

# layerprof_require(<package> <least version> CONDA <spec> GIT <url> TAG <tag>)
function(layerprof_require package least_version)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "CONDA;GIT;TAG" "")
  # The system's headers would come with those of the wrong C library.
  if(NOT CMAKE_CROSSCOMPILING)
    find_package(${package} ${least_version} CONFIG QUIET)
  endif()

  if(NOT ${package}_FOUND)
    layerprof_install_from_conda("${arg_CONDA}")
    find_package(${package} ${least_version} CONFIG QUIET
                 PATHS "${prefix}" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  endif()

  if(NOT ${package}_FOUND)
    message(STATUS "Fetching ${package} ${arg_TAG} with git. With no network, install its package first.")
    FetchContent_Declare(${package} GIT_REPOSITORY "${arg_GIT}" GIT_TAG "${arg_TAG}" GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${package})
  endif()
endfunction()

# The same for headers that come with no CMake package. Makes an interface target of them.
# layerprof_require_headers(<target> <header> [SUFFIX <folder>] CONDA <spec> GIT <url> TAG <tag>)
function(layerprof_require_headers target header)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "SUFFIX;CONDA;GIT;TAG" "")
  set(found ${target}_include_dir)
  if(NOT CMAKE_CROSSCOMPILING)
    find_path(${found} ${header} PATH_SUFFIXES ${arg_SUFFIX})
  endif()

  if(NOT ${found})
    layerprof_install_from_conda("${arg_CONDA}")
    find_path(${found} ${header} PATHS "${prefix}/include" PATH_SUFFIXES ${arg_SUFFIX}
              NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  endif()

  if(NOT ${found})
    message(STATUS "Fetching ${arg_GIT} ${arg_TAG}")
    # With no such subfolder, none of its own CMake files is run.
    FetchContent_Declare(${target} GIT_REPOSITORY "${arg_GIT}" GIT_TAG "${arg_TAG}" GIT_SHALLOW ON
                         SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(${target})
    find_path(${found} ${header} PATHS "${${target}_SOURCE_DIR}" PATH_SUFFIXES include
              NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  endif()

  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE "${${found}}")
endfunction()

macro(layerprof_require_doctest)
  layerprof_require(doctest 2.4.9
    CONDA doctest=2.4.12 GIT https://github.com/doctest/doctest.git TAG v2.4.12)
endmacro()

macro(layerprof_require_json)
  layerprof_require(nlohmann_json 3.11
    CONDA nlohmann_json=3.12.0 GIT https://github.com/nlohmann/json.git TAG v3.12.0)
endmacro()

# The same three ways for zlib, which has a library and no package of its own.
function(layerprof_require_zlib)
  find_package(ZLIB QUIET)
  if(NOT ZLIB_FOUND)
    layerprof_install_from_conda(zlib=1.3.1)
    set(ZLIB_ROOT "${prefix}")
    set(ZLIB_USE_STATIC_LIBS ON)
    find_package(ZLIB QUIET)
  endif()
  if(NOT ZLIB_FOUND)
    message(STATUS "Fetching zlib")
    set(ZLIB_BUILD_EXAMPLES OFF CACHE BOOL "")
    FetchContent_Declare(zlib GIT_REPOSITORY https://github.com/madler/zlib.git GIT_TAG v1.3.1 GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(zlib)
    add_library(ZLIB::ZLIB ALIAS zlibstatic)
  endif()
endfunction()

# For a shared library that has no CMake build to fetch. Makes the target layerprof_<name>, which
# defines LAYERPROF_HAS_<NAME> as 0 if neither of the other two ways finds it. conda-forge's copy is
# installed with the command.
# layerprof_require_library(<name> HEADER <file> LIBRARY <name> CONDA <spec> INSTALL_AS <path> WITHOUT <what is lost>)
function(layerprof_require_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;LIBRARY;CONDA;INSTALL_AS;WITHOUT" "")
  set(headers ${name}_include_dir)
  set(library ${name}_library)
  find_path(${headers} ${arg_HEADER})
  find_library(${library} ${arg_LIBRARY})
  if(NOT ${headers} OR NOT ${library})
    layerprof_install_from_conda(${arg_CONDA})
    find_path(${headers} ${arg_HEADER} PATHS "${prefix}/include" NO_DEFAULT_PATH)
    find_library(${library} ${arg_LIBRARY} PATHS "${prefix}/lib" NO_DEFAULT_PATH)
  endif()

  set(target layerprof_${name})
  string(TOUPPER LAYERPROF_HAS_${name} switch)
  add_library(${target} INTERFACE)
  if(NOT ${headers} OR NOT ${library})
    message(WARNING "${name} was not found, so ${arg_WITHOUT}")
    target_compile_definitions(${target} INTERFACE ${switch}=0)
    return()
  endif()
  target_compile_definitions(${target} INTERFACE ${switch}=1)
  target_include_directories(${target} SYSTEM INTERFACE "${${headers}}")
  target_link_libraries(${target} INTERFACE "${${library}}")
  cmake_path(IS_PREFIX LAYERPROF_DEPENDENCY_DIR "${${library}}" NORMALIZE is_from_conda)
  if(is_from_conda AND LAYERPROF_BUILD_CLI AND LAYERPROF_INSTALL)
    file(REAL_PATH "${${library}}" file)
    cmake_path(GET arg_INSTALL_AS PARENT_PATH folder)
    cmake_path(GET arg_INSTALL_AS FILENAME soname)
    install(FILES "${file}" DESTINATION ${folder} RENAME ${soname} COMPONENT command)
  endif()
endfunction()
