# Enables CUDA, and chooses architectures where the user has not.
if(NOT CUTICTOC_WITH_CUDA)
  return()
endif()

set(architectures_given "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  # This also looks in /usr/local/cuda, which is often not on PATH.
  find_package(CUDAToolkit 12.4 REQUIRED)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12.4 REQUIRED)

# Machine code for each generation since Turing. Jetsons and later GPUs compile the newest PTX that is not too new for
# them: that of 80 serves Orin, and that of 90 keeps `label` from ending the overlap of dependent launches.
set(cutictoc_architectures 75-real 80 90)
set(cutictoc_compression -Xfatbin=-compress-all)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND cutictoc_architectures 100-real 120-real)
  list(APPEND cutictoc_compression --compress-mode=size)  # Drivers read this from CUDA 12.4 on.
endif()

# The cache entry is shared with a parent project, so it stays the compiler's default, and only this folder differs.
if(architectures_given STREQUAL "")
  set(cutictoc_compiler_default "${CMAKE_CUDA_ARCHITECTURES}" CACHE INTERNAL "")
endif()
if(CMAKE_CUDA_ARCHITECTURES STREQUAL "${cutictoc_compiler_default}" AND DEFINED cutictoc_compiler_default)
  set(CMAKE_CUDA_ARCHITECTURES "")
endif()
list(FILTER CMAKE_CUDA_ARCHITECTURES EXCLUDE REGEX "^([3-6].|7[0-2])(-|$)")
if(CMAKE_CUDA_ARCHITECTURES STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES ${cutictoc_architectures})
endif()
