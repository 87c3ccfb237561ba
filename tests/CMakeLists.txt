if(NOT NVCC)
  message(FATAL_ERROR "The tests need CUDA 13's nvcc. Set NVCC or TRACECUP_BUILD_TESTS=OFF.")
endif()
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testbin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testbin)
# Optimising the tests would only slow the build.
set(CMAKE_CXX_FLAGS_RELEASE -O0)

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE . ${PROJECT_SOURCE_DIR}/tools)

add_subdirectory(sim)
add_subdirectory(conformance)
add_subdirectory(programs)
add_subdirectory(fuzz)

# CTest gives each test a process of its own, and the tests count on that.
function(add_test_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gtest_main test_support ${ARGN})
  target_compile_options(${folder}_tests PRIVATE -Wno-deprecated-declarations -Wno-sign-compare)
  tracecup_precompile_headers(${folder}_tests gtest/gtest.h)
  # As an emulator, because listing the tests needs a driver too.
  set_target_properties(${folder}_tests PROPERTIES
    CROSSCOMPILING_EMULATOR "env;LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/sim")
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

add_test_folder(unit tracecup_core)
add_test_folder(simulation simulated_driver)
add_test_folder(api checkpoint cupti simulated_driver fake_runtime nvtx_from_c
                tracecup_support_table ${CMAKE_DL_LIBS})
add_test_folder(clients cupti simulated_driver fake_runtime ${CMAKE_DL_LIBS})
target_sources(clients_tests PRIVATE api/fixture.cpp)
add_test_folder(timing cupti simulated_driver fake_runtime ${CMAKE_DL_LIBS})
target_sources(timing_tests PRIVATE api/fixture.cpp hazards/hazards.cpp)
add_test_folder(hazards checkpoint cupti simulated_driver conformance_account fake_runtime
                rapidcheck ${CMAKE_DL_LIBS})
target_sources(hazards_tests PRIVATE api/fixture.cpp)
target_include_directories(hazards_tests PRIVATE ../src)
# They also run on a GPU, where the simulated driver's controls are missing and never called.
set_target_properties(hazards_tests PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib")
target_link_options(hazards_tests PRIVATE LINKER:-z,lazy)

# Relacy replaces the allocator, so it has a program of its own.
add_executable(ring_model model/ring_model.cpp)
target_include_directories(ring_model PRIVATE ../src)
add_test(NAME Ring.PassesTheModelChecker COMMAND ring_model)

# For the tests that pytest runs.
get_property(not_built GLOBAL PROPERTY TRACECUP_NOT_BUILT)
list(JOIN not_built " " not_built)
file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/toolkit.json CONTENT "{
  \"major\": ${CUDA_MAJOR}, \"minor\": ${CUDA_MINOR}, \"not_built\": \"${not_built}\",
  \"cupti\": \"${NVIDIA_CUPTI}\", \"runtime\": \"${CUDA_SHARED_RUNTIME}\",
  \"includes\": \"${CUDA_INCLUDE_DIRS}\", \"processor\": \"${CMAKE_SYSTEM_PROCESSOR}\"
}\n")
