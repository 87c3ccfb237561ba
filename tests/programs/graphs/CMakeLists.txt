if(NOT OWN_NVCC)
  return()
endif()

# The differential test uses it too.
add_library(graph_profile STATIC profile.cpp)
target_link_libraries(graph_profile PUBLIC bench_client test_support)

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/graph_probes.o)
tracecup_add_nvcc_program(${kernels} probe.cu
  OPTIONS -c -O2 -std=c++17 -I${PROJECT_SOURCE_DIR}/tests -Xcompiler -fPIC ${with_hopper}
          -gencode=arch=compute_90,code=sm_90)
add_executable(graph_cases abilities.cpp chain.cpp kinds.cpp main.cpp pressure.cpp schedules.cpp
               session.cpp view.cpp ${kernels})
add_dependencies(graph_cases build_graph_probes.o)
target_link_libraries(graph_cases PRIVATE graph_profile)
tracecup_link_any_driver(graph_cases)
