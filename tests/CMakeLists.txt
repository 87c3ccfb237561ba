if(NOT NVCC)
  message(FATAL_ERROR "The tests need nvcc. Run tools/dev build, or set TRACECUP_BUILD_TESTS=OFF.")
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testbin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testbin)
# Optimising the tests would only slow the build.
set(CMAKE_CXX_FLAGS_RELEASE -O0)

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE . ${PROJECT_SOURCE_DIR}/tools)

add_subdirectory(sim)
add_subdirectory(conformance)
add_subdirectory(programs)
