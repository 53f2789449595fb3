# Defines `cutictoc_headers`, the private header-only libraries, and `cutictoc_runtimes`, what the library links to.
include(FetchContent)

add_library(cutictoc_headers INTERFACE)
# fmt and nlohmann-json have their version in their symbols. These two are renamed, so that the linker cannot mix them
# with another version in a user's program.
target_compile_definitions(cutictoc_headers INTERFACE
  FMT_HEADER_ONLY flatbuffers=cutictoc_flatbuffers protozero=cutictoc_protozero)

# Uses the installed copy of HEADER, or else release TAG of a GitHub repository. DEB is its package in Debian.
# The dependency's own build never runs, so it adds no target, option or install rule.
function(cutictoc_use_headers name)
  cmake_parse_arguments(arg "" "HEADER;DEB;GITHUB;TAG" "" ${ARGN})
  string(TOUPPER CUTICTOC_${name}_INCLUDE found)
  find_path(${found} ${arg_HEADER})
  set(folder ${${found}})
  if(NOT folder)
    message(STATUS "cutictoc: ${arg_HEADER} is not installed (Debian and Ubuntu have it in ${arg_DEB}), so fetching "
      "${arg_GITHUB} from GitHub")
    FetchContent_Declare(cutictoc_${name}
      GIT_REPOSITORY https://github.com/${arg_GITHUB}.git GIT_TAG ${arg_TAG} GIT_SHALLOW ON GIT_SUBMODULES ""
      SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(cutictoc_${name})
    set(folder ${cutictoc_${name}_SOURCE_DIR}/include)
  endif()
  target_include_directories(cutictoc_headers SYSTEM INTERFACE ${folder})
endfunction()

cutictoc_use_headers(flatbuffers
  HEADER flatbuffers/flatbuffers.h DEB libflatbuffers-dev GITHUB google/flatbuffers TAG v2.0.8)
cutictoc_use_headers(fmt HEADER fmt/format.h DEB libfmt-dev GITHUB fmtlib/fmt TAG 9.1.0)
cutictoc_use_headers(json HEADER nlohmann/json.hpp DEB nlohmann-json3-dev GITHUB nlohmann/json TAG v3.11.2)
cutictoc_use_headers(protozero HEADER protozero/pbf_writer.hpp DEB libprotozero-dev GITHUB mapbox/protozero TAG v1.7.1)
if(CUTICTOC_WITH_CUDA)
  find_path(CUTICTOC_CCCL_INCLUDE cub/version.cuh HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl REQUIRED)
  target_include_directories(cutictoc_headers SYSTEM INTERFACE ${CUTICTOC_CCCL_INCLUDE})
endif()

find_package(Threads REQUIRED)
set(cutictoc_runtimes Threads::Threads ${CMAKE_DL_LIBS})
if(CUTICTOC_WITH_CUDA)
  list(APPEND cutictoc_runtimes CUDA::cudart_static)
endif()
if(CUTICTOC_WITH_OPENCL)
  find_package(OpenCL REQUIRED)
  list(APPEND cutictoc_runtimes OpenCL::OpenCL)
endif()
