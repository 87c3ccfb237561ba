if(NOT OWN_NVCC)
  return()
endif()

# Only the kernels need nvcc. The runtime is linked statically, as nvcc does by default.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/bench_kernels.o)
tracecup_add_nvcc_program(${kernels} kernels.cu
  OPTIONS -c -O2 -std=c++17 -I${PROJECT_SOURCE_DIR}/tools -Xcompiler -fPIC
          -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=compute_90)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tracecup_bench ${sources} ${kernels})
add_dependencies(tracecup_bench build_bench_kernels.o)
target_include_directories(tracecup_bench PRIVATE ..)
target_link_libraries(tracecup_bench PRIVATE cuda_headers ${CUDA_LIBRARY_DIR}/libcudart_static.a
                      Threads::Threads ${CMAKE_DL_LIBS} rt)
tracecup_link_any_driver(tracecup_bench)
