# The GoogleTest programs, in tests/ of the build folder, and the benchmarks, in bench/.
set(INSTALL_GTEST OFF)
FetchContent_Declare(GTest
  GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG release-1.12.1 GIT_SHALLOW ON SYSTEM
  FIND_PACKAGE_ARGS CONFIG)
FetchContent_MakeAvailable(GTest)
include(GoogleTest)

add_library(cutictoc_cublas INTERFACE)
target_link_libraries(cutictoc_cublas INTERFACE $<TARGET_NAME_IF_EXISTS:CUDA::cublas>)
target_compile_definitions(cutictoc_cublas INTERFACE CUTICTOC_HAVE_CUBLAS=$<TARGET_EXISTS:CUDA::cublas>)

# Builds the sources in `folder` as one program, linked to the further arguments. CTest lists its cases one by one,
# so that skips show. Cases in tests/gpu run one at a time, since tests that read clocks must not share the GPU.
function(cutictoc_test_program name folder)
  cutictoc_sources(files ${folder})
  if(NOT files)
    return()
  endif()
  add_executable(${name} ${files})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  target_compile_definitions(${name} PRIVATE CUTICTOC_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  target_link_libraries(${name} PRIVATE cutictoc cutictoc_internals GTest::gmock_main ${ARGN})
  set(lock "")
  if(folder MATCHES "^tests/gpu")
    set(lock RESOURCE_LOCK gpu)
  endif()
  gtest_discover_tests(${name} TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300 ${lock})
endfunction()

cutictoc_test_program(host_tests tests/host)
target_compile_options(host_tests PRIVATE $<$<CONFIG:Release>:-O1>)  # Compiling these takes far longer than running them.

# For tools/sanitize: the host tests that start a thread, themselves or by streaming.
cutictoc_sources(files tests/host)
add_executable(thread_tests EXCLUDE_FROM_ALL)
foreach(file IN LISTS files)
  file(STRINGS ${file} threads REGEX "std::(thread|async)|run_log|[.>](streaming|watchdog)")
  if(threads)
    target_sources(thread_tests PRIVATE ${file})
  endif()
endforeach()
set_target_properties(thread_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
target_compile_definitions(thread_tests PRIVATE CUTICTOC_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(thread_tests PRIVATE cutictoc cutictoc_internals GTest::gmock_main)

if(CUTICTOC_WITH_CUDA)
  cutictoc_test_program(gpu_tests tests/gpu cutictoc_cublas $<TARGET_NAME_IF_EXISTS:CUDA::nvrtc>)

  # Libraries for gpu_tests to open at run time. Like a user's instrumented library, they use only the headers.
  cutictoc_sources(plugins tests/gpu/plugins)
  foreach(file IN LISTS plugins)
    cmake_path(GET file STEM name)
    add_library(plugin_${name} MODULE ${file})
    set_target_properties(plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY tests)
    target_include_directories(plugin_${name} PRIVATE include)
    target_link_libraries(plugin_${name} PRIVATE cutictoc_warnings)
    add_dependencies(gpu_tests plugin_${name})
  endforeach()

  if(NOT BUILD_SHARED_LIBS)  # A shared library hides its own CUDA runtime.
    include(tools/cmake/stand_in.cmake)
  endif()

  cutictoc_test_program(debug_tests tests/gpu/debug)
  if(TARGET debug_tests)
    set_target_properties(debug_tests PROPERTIES EXCLUDE_FROM_ALL ON)
    target_compile_options(debug_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-G>)
  endif()

  cutictoc_test_program(rdc_tests tests/gpu/rdc)
  if(TARGET rdc_tests)
    set_target_properties(rdc_tests PROPERTIES
      EXCLUDE_FROM_ALL ON
      CUDA_SEPARABLE_COMPILATION ON
      CUDA_ARCHITECTURES "${cutictoc_architectures}")
  endif()
endif()

# The target `benchmarks` builds these.
cutictoc_programs(benchmarks bench tools/bench bench cutictoc_internals cutictoc_cublas)
add_custom_target(benchmarks DEPENDS ${benchmarks})
foreach(benchmark IN LISTS benchmarks)
  if(NOT benchmark STREQUAL bench_stream_threads)  # Tests run this one.
    set_target_properties(${benchmark} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  target_include_directories(${benchmark} SYSTEM PRIVATE ${CUTICTOC_FLASHINFER_INCLUDE})
endforeach()
