# A file's path says what it needs: `cuda` in it or a `.cu` ending needs CUDA, and `opencl` in it needs OpenCL.
# A program with `hopper` in its name needs cuBLAS, is built for sm_90a alone, and has a folder of further sources.

# Drops from `list`, whose paths are relative to the project, the files that this configuration cannot build.
function(cutictoc_keep_buildable list)
  if(NOT CUTICTOC_WITH_CUDA)
    list(FILTER ${list} EXCLUDE REGEX "cuda|\\.cu$")
  endif()
  if(NOT CUTICTOC_WITH_OPENCL)
    list(FILTER ${list} EXCLUDE REGEX "opencl")
  endif()
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

# Sets `result` to the buildable source files directly in `folder`.
function(cutictoc_sources result folder)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.c ${folder}/*.cpp ${folder}/*.cu)
  cutictoc_keep_buildable(files)
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Makes each source file NAME in `folder` the target PREFIX_NAME, built as `output`/NAME and linked to the further
# arguments. Sets `result` to the targets.
function(cutictoc_programs result prefix folder output)
  cutictoc_sources(files ${folder})
  set(targets "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    if(name MATCHES "hopper" AND NOT TARGET CUDA::cublas)
      message(STATUS "cutictoc: leaving out ${file}, which needs cuBLAS")
      continue()
    endif()
    cutictoc_sources(parts ${folder}/${name})
    add_executable(${prefix}_${name} ${file} ${parts})
    if(name MATCHES "hopper")
      set_target_properties(${prefix}_${name} PROPERTIES CUDA_ARCHITECTURES 90a-real)
      target_link_libraries(${prefix}_${name} PRIVATE CUDA::cublas)
    endif()
    set_target_properties(${prefix}_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${output})
    target_link_libraries(${prefix}_${name} PRIVATE cutictoc ${ARGN})
    list(APPEND targets ${prefix}_${name})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()
