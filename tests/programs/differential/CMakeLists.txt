if(NOT OWN_NVCC)
  return()
endif()

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/differential_kernels.o)
tracecup_add_nvcc_program(${kernels} kernels.cu
  OPTIONS -c -O2 -std=c++17 -I${PROJECT_SOURCE_DIR}/tests -Xcompiler -fPIC ${with_hopper}
          -gencode=arch=compute_90,code=sm_90)
add_library(self_timed STATIC clock_sample.cpp program.cpp runner.cpp truth.cpp ${kernels})
add_dependencies(self_timed build_differential_kernels.o)
target_link_libraries(self_timed PUBLIC bench_client test_support)

add_executable(differential graph_builder.cpp graph_plan.cpp graph_report.cpp graph_runner.cpp
               main.cpp report.cpp trial.cpp)
target_link_libraries(differential PRIVATE graph_profile)
add_executable(scripted scripted.cpp)
foreach(program differential scripted)
  target_link_libraries(${program} PRIVATE self_timed)
  tracecup_link_any_driver(${program})
endforeach()
