# stand_in_tests, which links the stand-in for CUDA in place of the runtime. The stand-in's name is that of the driver,
# so the library's dlopen finds it too.
set(folder tests/stand_in_cuda)
cutictoc_sources(files ${folder}/driver)
add_library(stand_in_cuda SHARED ${files})
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY tests/stand_in)
target_include_directories(stand_in_cuda PRIVATE . include)
target_include_directories(stand_in_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(stand_in_cuda PRIVATE cutictoc_warnings)

cutictoc_test_program(stand_in_tests ${folder})
# It must come before the static runtime, from which the linker then takes nothing.
get_target_property(others stand_in_tests LINK_LIBRARIES)
set_target_properties(stand_in_tests PROPERTIES LINK_LIBRARIES "stand_in_cuda;${others}")
target_compile_definitions(stand_in_tests PRIVATE CUTICTOC_PLUGINS="$<TARGET_FILE_DIR:stand_in_cuda>")

function(cutictoc_stand_in_plugin name)
  list(TRANSFORM ARGN PREPEND ${folder}/plugins/)
  add_library(plugin_${name} MODULE ${ARGN})
  set_target_properties(plugin_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY tests/stand_in
    CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY None)
  target_include_directories(plugin_${name} PRIVATE include)
  target_link_libraries(plugin_${name} PRIVATE stand_in_cuda cutictoc_warnings)
  add_dependencies(stand_in_tests plugin_${name})
endfunction()
cutictoc_stand_in_plugin(three_parts first.cu second.cu third.cu)
cutictoc_stand_in_plugin(plain_last first.cu plain.cu)
