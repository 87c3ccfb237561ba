if(NOT OWN_NVCC)
  return()
endif()

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/differential_kernels.o)
tracecup_add_nvcc_program(${kernels} kernels.cu
  OPTIONS -c -O2 -std=c++17 -I${PROJECT_SOURCE_DIR}/tests -Xcompiler -fPIC ${with_hopper}
          -gencode=arch=compute_90,code=sm_90)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(differential ${sources} ${kernels})
add_dependencies(differential build_differential_kernels.o)
target_link_libraries(differential PRIVATE bench_client test_support)
tracecup_link_any_driver(differential)
