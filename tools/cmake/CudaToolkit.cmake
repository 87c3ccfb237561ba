# Finds CUDA's headers and nvcc. FindCUDAToolkit is not used, because it rejects the layout of
# NVIDIA's wheels. Nothing here links NVIDIA's libraries into the product.
#
# Set CUDAToolkit_ROOT to choose a toolkit.

find_program(NVCC_ON_PATH nvcc NO_CACHE)
if(NVCC_ON_PATH)
  file(REAL_PATH ${NVCC_ON_PATH} nvcc_root)
  cmake_path(GET nvcc_root PARENT_PATH nvcc_root)
  cmake_path(GET nvcc_root PARENT_PATH nvcc_root)
endif()
if(CUDAToolkit_ROOT)
  set(roots ${CUDAToolkit_ROOT})
else()
  set(roots $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${nvcc_root} /usr/local/cuda)
endif()

find_path(CUDA_INCLUDE_DIR cuda.h PATHS ${roots} PATH_SUFFIXES include NO_DEFAULT_PATH)
find_path(CUPTI_INCLUDE_DIR cupti.h PATHS ${roots} PATH_SUFFIXES include extras/CUPTI/include
          NO_DEFAULT_PATH)
if(NOT CUDA_INCLUDE_DIR OR NOT CUPTI_INCLUDE_DIR)
  message(FATAL_ERROR "cuda.h and cupti.h were not found in: ${roots}\n"
                      "Set CUDAToolkit_ROOT, or run tools/dev build, which downloads them.")
endif()
cmake_path(GET CUDA_INCLUDE_DIR PARENT_PATH CUDA_ROOT)

file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h version_line REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" CUDA_VERSION ${version_line})
math(EXPR CUDA_MAJOR "${CUDA_VERSION} / 1000")
math(EXPR CUDA_MINOR "${CUDA_VERSION} % 1000 / 10")
if(CUDA_MAJOR LESS 13)
  message(FATAL_ERROR "${CUDA_ROOT} is CUDA ${CUDA_MAJOR}.${CUDA_MINOR}, and 13.0 or later is "
                      "needed. tools/dev build downloads it.")
endif()
message(STATUS "CUDA ${CUDA_MAJOR}.${CUDA_MINOR}: ${CUDA_ROOT}")

add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})

find_program(NVCC nvcc PATHS ${CUDA_ROOT}/bin NO_DEFAULT_PATH)
find_file(CUDA_SHARED_RUNTIME libcudart.so.${CUDA_MAJOR} PATHS ${CUDA_ROOT}
          PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_DEFAULT_PATH)
cmake_path(GET CUDA_SHARED_RUNTIME PARENT_PATH CUDA_LIBRARY_DIR)
find_file(NVIDIA_CUPTI libcupti.so.${CUDA_MAJOR} PATHS ${CUDA_LIBRARY_DIR}
          ${CUDA_ROOT}/extras/CUPTI/lib64 NO_DEFAULT_PATH)

# Builds a program with nvcc itself, as a user would: with no OPTIONS, it gets nvcc's defaults.
function(tracecup_add_nvcc_program output source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OPTIONS;DEPENDS")
  cmake_path(GET output FILENAME name)
  cmake_path(GET output PARENT_PATH folder)
  cmake_path(ABSOLUTE_PATH source)
  set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${name}.d)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${output}
    COMMAND ${NVCC} ${source} -o ${output} -MD -MF ${depfile} -L${CUDA_LIBRARY_DIR} ${arg_OPTIONS}
    DEPENDS ${source} ${arg_DEPENDS} DEPFILE ${depfile} VERBATIM)
  add_custom_target(build_${name} ALL DEPENDS ${output})
endfunction()
