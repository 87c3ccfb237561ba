if(NOT OWN_NVCC)
  return()
endif()

# Only the kernels need nvcc. The runtime is linked statically, as nvcc does by default.
set(kernels)
foreach(name kernels while_graph)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/bench_${name}.o)
  list(APPEND kernels ${object})
  tracecup_add_nvcc_program(${object} native/${name}.cu
    OPTIONS -c -O2 -std=c++17 -I${PROJECT_SOURCE_DIR}/tools -Xcompiler -fPIC
            -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=compute_90)
endforeach()
# The tests' programs use the client too.
add_library(bench_client STATIC native/client.cpp native/harness.cpp)
target_include_directories(bench_client PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(bench_client PUBLIC cuda_headers ${CUDA_LIBRARY_DIR}/libcudart_static.a
                      simulated_driver Threads::Threads ${CMAKE_DL_LIBS} rt)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(client|harness).cpp$")
add_executable(tracecup_bench ${sources} ${kernels})
add_dependencies(tracecup_bench build_bench_kernels.o build_bench_while_graph.o)
target_link_libraries(tracecup_bench PRIVATE bench_client)
tracecup_link_any_driver(tracecup_bench)

add_library(tracecup_bench_binding MODULE binding/binding.cpp binding/token_loop.cpp)
target_include_directories(tracecup_bench_binding PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tracecup_bench_binding PRIVATE bench_client)
tracecup_link_any_driver(tracecup_bench_binding)
set_target_properties(tracecup_bench_binding PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
