# cutictoc._native. A wheel installs it; any other build puts it beside the package's sources, so that
# PYTHONPATH=tools runs the checkout.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(cutictoc_native STABLE_ABI NB_SUPPRESS_WARNINGS
  capture.cpp metadata.cpp native.cpp output_file.cpp profiler.cpp summary.cpp trace.cpp)
target_link_libraries(cutictoc_native PRIVATE cutictoc cutictoc_internals)
set_target_properties(cutictoc_native PROPERTIES OUTPUT_NAME _native)
if(SKBUILD)
  install(TARGETS cutictoc_native LIBRARY DESTINATION cutictoc)
else()
  set_target_properties(cutictoc_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_SOURCE_DIR}/tools/cutictoc>)
endif()
