# What the Python package holds beside its native module: the library that `cutictoc run` preloads, and the headers.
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
