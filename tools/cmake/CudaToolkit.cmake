# Finds CUDA's headers and nvcc. FindCUDAToolkit is not used, because it rejects the layout of
# NVIDIA's wheels. Nothing here links NVIDIA's libraries into the product.
#
# Set CUDAToolkit_ROOT to choose a toolkit.

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

if(SKBUILD AND NOT CUDAToolkit_ROOT)
  # pip has installed the wheels that pyproject.toml asks for.
  execute_process(COMMAND ${Python3_EXECUTABLE} -c "import nvidia; print(end=nvidia.__path__[0])"
                  OUTPUT_VARIABLE wheels COMMAND_ERROR_IS_FATAL ANY)
  set(CUDAToolkit_ROOT ${wheels}/cu13)
  set(TRACECUP_SECOND_TOOLKIT ${wheels})
endif()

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

# Nothing is kept from an earlier run, so that a build folder can move to another toolkit.
unset(CUDA_INCLUDE_DIR CACHE)
find_path(CUDA_INCLUDE_DIR cuda.h PATHS ${roots} PATH_SUFFIXES include cuda_runtime/include
          NO_DEFAULT_PATH)
if(CUDA_INCLUDE_DIR)
  string(REGEX REPLACE "(/cuda_runtime)?/include/?$" "" CUDA_ROOT ${CUDA_INCLUDE_DIR})
  set(in_toolkit PATHS ${CUDA_ROOT} NO_DEFAULT_PATH NO_CACHE)
  find_path(CUPTI_INCLUDE_DIR cupti.h ${in_toolkit}
            PATH_SUFFIXES include extras/CUPTI/include cuda_cupti/include)
endif()
if(NOT CUPTI_INCLUDE_DIR)
  message(FATAL_ERROR "cuda.h and cupti.h were not found in: ${roots}\n"
                      "Set CUDAToolkit_ROOT, or run tools/dev build, which downloads them.")
endif()
# CUDA 12's wheels have a folder each.
file(GLOB CUDA_INCLUDE_DIRS ${CUDA_ROOT}/cuda_*/include ${CUDA_ROOT}/nvtx/include)
list(PREPEND CUDA_INCLUDE_DIRS ${CUPTI_INCLUDE_DIR} ${CUDA_INCLUDE_DIR})

file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h version_line REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" CUDA_VERSION ${version_line})
math(EXPR CUDA_MAJOR "${CUDA_VERSION} / 1000")
math(EXPR CUDA_MINOR "${CUDA_VERSION} % 1000 / 10")
if(CUDA_VERSION LESS 12010)
  message(FATAL_ERROR "${CUDA_ROOT} is CUDA ${CUDA_MAJOR}.${CUDA_MINOR}, and 12.1 or later is "
                      "needed. tools/dev build downloads it.")
endif()
message(STATUS "CUDA ${CUDA_MAJOR}.${CUDA_MINOR}: ${CUDA_ROOT}")
file(STRINGS ${CUPTI_INCLUDE_DIR}/cupti_version.h version_line REGEX "^#define CUPTI_API_VERSION ")
string(REGEX MATCH "[0-9]+" cupti_version ${version_line})
if(CUDA_MAJOR EQUAL 13 AND cupti_version LESS 130501)
  message(WARNING "These headers make a library that cannot serve clients of a newer CUDA 13. "
                  "tools/dev build downloads the newest.")
endif()

# The code is written for CUDA 13.5. compat/headers stands in front of the toolkit and fills the gaps.
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../../compat compat)
execute_process(COMMAND ${Python3_EXECUTABLE} -B ${compat}/probe.py --include-dirs ${CUDA_INCLUDE_DIRS}
                        --output-dir ${PROJECT_BINARY_DIR}/probed COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${compat}/probe.py ${compat}/newer_names.txt)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE
                           ${compat}/headers ${PROJECT_BINARY_DIR}/probed ${CUDA_INCLUDE_DIRS})
if(CUDA_MAJOR LESS 13)
  # The enumerators that compat/headers adds are not in their enums.
  target_compile_options(cuda_headers INTERFACE -Wno-switch)
endif()

set(library_folders lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE} cuda_runtime/lib cuda_cupti/lib
                    extras/CUPTI/lib64)
find_file(CUPTI_OF_HEADERS libcupti.so.${CUDA_MAJOR} ${in_toolkit} PATH_SUFFIXES ${library_folders})

# A driver compiles no PTX that is newer than itself, so the tests' programs may come from an older
# toolkit than the headers do. That also makes them clients of an older CUPTI.
if(TRACECUP_PROGRAM_TOOLKIT)
  set(in_toolkit PATHS ${TRACECUP_PROGRAM_TOOLKIT} NO_DEFAULT_PATH NO_CACHE)
endif()
# They need CUDA 13's nvcc. Another toolkit's, given as NVCC, builds only fat binaries.
if(CUDA_MAJOR GREATER_EQUAL 13 AND NOT CMAKE_CROSSCOMPILING)
  find_program(OWN_NVCC nvcc ${in_toolkit} PATH_SUFFIXES bin)
endif()
if(OWN_NVCC)
  set(NVCC ${OWN_NVCC})
endif()
find_path(PROGRAM_CUPTI_DIR cupti.h ${in_toolkit}
          PATH_SUFFIXES include extras/CUPTI/include cuda_cupti/include)
find_file(CUDA_SHARED_RUNTIME libcudart.so.${CUDA_MAJOR} ${in_toolkit} PATH_SUFFIXES ${library_folders})
cmake_path(GET CUDA_SHARED_RUNTIME PARENT_PATH CUDA_LIBRARY_DIR)
find_file(NVIDIA_CUPTI libcupti.so.${CUDA_MAJOR} ${in_toolkit} PATH_SUFFIXES ${library_folders})

# Builds a program with nvcc itself, as a user would: with no OPTIONS, it gets nvcc's defaults.
function(tracecup_add_nvcc_program output source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OPTIONS;DEPENDS")
  cmake_path(GET output FILENAME name)
  if(OWN_NVCC)
    set(search -L${CUDA_LIBRARY_DIR})
  elseif(NOT NVCC OR NOT "-fatbin" IN_LIST arg_OPTIONS)
    set_property(GLOBAL APPEND PROPERTY TRACECUP_NOT_BUILT ${name})
    return()
  endif()
  cmake_path(GET output PARENT_PATH folder)
  cmake_path(ABSOLUTE_PATH source)
  set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${name}.d)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${output}
    COMMAND ${NVCC} ${source} -o ${output} -MD -MF ${depfile} ${search} ${arg_OPTIONS}
    DEPENDS ${source} ${arg_DEPENDS} DEPFILE ${depfile} VERBATIM)
  add_custom_target(build_${name} ALL DEPENDS ${output})
endfunction()
