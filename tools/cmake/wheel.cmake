# What the Python package holds beside its native module: the library that `cutictoc run` preloads, the headers, and
# the probe as PTX.
include(CheckLinkerFlag)

cutictoc_sources(run_sources tools/run)
add_library(cutictoc_run MODULE ${run_sources})
target_link_libraries(cutictoc_run PRIVATE cutictoc cutictoc_internals)
target_link_options(cutictoc_run PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/tools/run/exports.map,--wrap=dlsym,--as-needed,-z,defs")
# Its dlsym must end in a jump, in every build type.
set_source_files_properties(tools/run/driver_hooks.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
# A preloaded libstdc++ would take the place of a newer one that the program brings, as conda's programs do.
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" cutictoc_has_static_runtime)
if(cutictoc_has_static_runtime)
  target_link_options(cutictoc_run PRIVATE -static-libstdc++ -static-libgcc)
endif()

if(CUTICTOC_WITH_CUDA)
  foreach(architecture 75 80)  # The probe's stores take a cache hint from sm_80 on.
    set(target cutictoc_pasted_${architecture})
    add_library(${target} OBJECT kernels/pasted/probe.cu)
    set_target_properties(${target} PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES ${architecture}-virtual)
    target_include_directories(${target} PRIVATE include .)
    if(SKBUILD)
      install(FILES $<TARGET_OBJECTS:${target}> DESTINATION cutictoc RENAME probe_${architecture}.ptx)
    else()
      set(copy ${PROJECT_SOURCE_DIR}/tools/cutictoc/probe_${architecture}.ptx)
      add_custom_target(${target}_copy ${CMAKE_COMMAND} -E copy_if_different $<TARGET_OBJECTS:${target}> ${copy})
      add_dependencies(${target}_copy ${target})
      add_dependencies(cutictoc_native ${target}_copy)
    endif()
  endforeach()
endif()

if(SKBUILD)
  install(TARGETS cutictoc_run LIBRARY DESTINATION cutictoc)
  install(DIRECTORY include DESTINATION cutictoc)
  if(CUTICTOC_NOTICES)  # From tools/wheel.
    install(FILES ${CUTICTOC_NOTICES} DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
  endif()
else()
  set_target_properties(cutictoc_run PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_SOURCE_DIR}/tools/cutictoc>)
  add_dependencies(cutictoc_native cutictoc_run)
endif()
