# Gets a header-only dependency of the tests: from the system if it is there, else from conda-forge
# if micromamba is on PATH, else from its own repository.

include(FetchContent)

set(LAYERPROF_DEPENDENCY_DIR "${CMAKE_BINARY_DIR}/dependencies"
    CACHE PATH "Where dependencies from conda-forge are installed")
find_program(LAYERPROF_MICROMAMBA micromamba)

function(layerprof_install_from_conda spec prefix)
  if(EXISTS "${prefix}/installed")
    return()
  endif()
  message(STATUS "Installing ${spec} from conda-forge")
  file(REMOVE_RECURSE "${prefix}")
  execute_process(
    COMMAND "${LAYERPROF_MICROMAMBA}" create --yes --quiet --no-deps --override-channels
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
  find_package(${package} ${least_version} CONFIG QUIET)

  if(NOT ${package}_FOUND AND LAYERPROF_MICROMAMBA)
    string(REPLACE "=" "-" folder "${arg_CONDA}")
    set(prefix "${LAYERPROF_DEPENDENCY_DIR}/${folder}")
    layerprof_install_from_conda("${arg_CONDA}" "${prefix}")
    find_package(${package} ${least_version} CONFIG QUIET
                 PATHS "${prefix}" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  endif()

  if(NOT ${package}_FOUND)
    message(STATUS "Fetching ${package} ${arg_TAG}")
    FetchContent_Declare(${package} GIT_REPOSITORY "${arg_GIT}" GIT_TAG "${arg_TAG}" GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${package})
  endif()
endfunction()
