# Programs that the tests in tests/process and tests/gpu run.
set(out ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
tracecup_add_nvcc_program(${out}/saxpy_static saxpy.cu)
tracecup_add_nvcc_program(${out}/saxpy_shared saxpy.cu
  OPTIONS -cudart none -Xlinker ${CUDA_SHARED_RUNTIME},-rpath,${CUDA_LIBRARY_DIR})
