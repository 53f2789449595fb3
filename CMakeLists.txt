cmake_minimum_required(VERSION 3.25)

file(STRINGS include/cutictoc/version.hpp version REGEX "^#define CUTICTOC_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(cutictoc VERSION ${version} LANGUAGES CXX DESCRIPTION "An in-kernel clock profiler for CUDA")

set(developing OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(developing ON)
endif()
# pip must also work on a laptop, so there a missing toolkit is no error.
set(cuda_by_default ON)
if(SKBUILD AND NOT DEFINED CUTICTOC_WITH_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
  if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
    set(cuda_by_default OFF)
    message(STATUS "cutictoc: found no CUDA toolkit of version 12.4 or later, so this build cannot record on GPUs")
  endif()
endif()
find_package(OpenCL QUIET)
option(CUTICTOC_WITH_CUDA "Record on CUDA devices" ${cuda_by_default})
option(CUTICTOC_WITH_OPENCL "Time OpenCL queues" ${OpenCL_FOUND})
option(CUTICTOC_PYTHON "Build the Python package's native module" OFF)
option(CUTICTOC_INSTALL "Install the headers, the library and the CMake package" ${developing})
option(CUTICTOC_BUILD_EXAMPLES "Build the examples" ${developing})
option(CUTICTOC_BUILD_TESTS "Build the tests and benchmarks" ${developing})
option(CUTICTOC_WERROR "Treat warnings as errors" ${developing})
set(CUTICTOC_FLASHINFER_INCLUDE "" CACHE PATH "FlashInfer's include folder, to benchmark its profiler too")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(tools/cmake/cuda.cmake)
include(tools/cmake/dependencies.cmake)
include(tools/cmake/sources.cmake)

add_library(cutictoc_warnings INTERFACE)
target_compile_options(cutictoc_warnings INTERFACE
  $<$<COMPILE_LANGUAGE:C>:-Wall -Wextra -Wshadow -Wpedantic>
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow>
  $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wshadow>)
if(CUTICTOC_WERROR)
  target_compile_options(cutictoc_warnings INTERFACE $<IF:$<COMPILE_LANGUAGE:CUDA>,-Werror=all-warnings,-Werror>)
endif()

# What the library's own code compiles with. Tests, benchmarks and the Python module share it; users never see it.
add_library(cutictoc_internals INTERFACE)
target_include_directories(cutictoc_internals INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(cutictoc_internals INTERFACE
  CUTICTOC_WITH_CUDA=$<BOOL:${CUTICTOC_WITH_CUDA}>
  CUTICTOC_WITH_OPENCL=$<BOOL:${CUTICTOC_WITH_OPENCL}>)
target_compile_options(cutictoc_internals INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_link_libraries(cutictoc_internals INTERFACE cutictoc_warnings cutictoc_headers ${cutictoc_runtimes})

file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} host/*.cpp)
cutictoc_keep_buildable(host_sources)
cutictoc_sources(kernel_sources kernels)
add_library(cutictoc ${host_sources} ${kernel_sources})
add_library(cutictoc::cutictoc ALIAS cutictoc)
set_target_properties(cutictoc PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(cutictoc PUBLIC cxx_std_17)
target_include_directories(cutictoc PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(cutictoc PRIVATE $<BUILD_INTERFACE:cutictoc_internals> ${cutictoc_runtimes})
target_compile_options(cutictoc PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${cutictoc_compression}>")
if(BUILD_SHARED_LIBS)
  target_link_options(cutictoc PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/tools/cmake/exports.map")
endif()

if(CUTICTOC_INSTALL)
  include(tools/cmake/install.cmake)
endif()
if(CUTICTOC_PYTHON)
  add_subdirectory(tools/bindings)
  include(tools/cmake/wheel.cmake)
endif()
if(CUTICTOC_BUILD_EXAMPLES OR CUTICTOC_BUILD_TESTS)
  enable_language(C)
  enable_testing()
endif()
if(CUTICTOC_BUILD_EXAMPLES)
  include(tools/cmake/examples.cmake)
endif()
if(CUTICTOC_BUILD_TESTS)
  include(tools/cmake/tests.cmake)
endif()
