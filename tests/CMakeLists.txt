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
target_include_directories(test_support INTERFACE . ${PROJECT_SOURCE_DIR}/tools ${PROJECT_SOURCE_DIR}/src)

add_subdirectory(sim)
add_subdirectory(conformance)
add_subdirectory(programs)
add_subdirectory(fuzz)

# Makes NAME_tests of the sources in FOLDERS. CTest gives each test a process of its own, and the
# tests count on that.
function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;SOURCES;LIBRARIES")
  add_executable(${name}_tests ${arg_SOURCES})
  foreach(folder IN LISTS arg_FOLDERS)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "_unit_test\\.cpp$")
    target_sources(${name}_tests PRIVATE ${sources})
  endforeach()
  target_link_libraries(${name}_tests PRIVATE GTest::gtest_main test_support ${arg_LIBRARIES})
  target_compile_options(${name}_tests PRIVATE -Wno-deprecated-declarations -Wno-sign-compare)
  # As an emulator, because listing the tests needs a driver too.
  set_target_properties(${name}_tests PROPERTIES
    CROSSCOMPILING_EMULATOR "env;LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/sim")
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

# A NAME_unit_test.cpp calls a folder's own code. The other tests use the library as a client does.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_unit_test.cpp)
add_test_program(unit SOURCES ${unit_sources} LIBRARIES src_loader src_analysis_timeline src_demangle)
add_test_program(simulation FOLDERS sim/tests LIBRARIES simulated_driver)
set(as_client cupti simulated_driver fake_runtime ${CMAKE_DL_LIBS})
add_test_program(api FOLDERS checkpoint client cupti delivery graph loader sources/cuda sources/nvtx
                 SOURCES support/fixture.cpp
                 LIBRARIES checkpoint ${as_client} nvtx_from_c src_tables)
add_test_program(clients FOLDERS cupti/clients SOURCES support/fixture.cpp LIBRARIES ${as_client})
add_test_program(timing FOLDERS timing SOURCES support/fixture.cpp hazards/hazards.cpp
                 LIBRARIES ${as_client})
add_test_program(hazards FOLDERS hazards SOURCES support/fixture.cpp
                 LIBRARIES checkpoint ${as_client} conformance_account rapidcheck)
tracecup_share_precompiled_headers(test_headers HEADERS cupti.h gtest/gtest.h
  TARGETS unit_tests simulation_tests api_tests clients_tests timing_tests hazards_tests)
target_link_libraries(test_headers PRIVATE GTest::gtest cuda_headers)
target_compile_options(test_headers PRIVATE -fPIE)
# They also run on a GPU, where the simulated driver's controls are missing and never called.
set_target_properties(hazards_tests PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib")
target_link_options(hazards_tests PRIVATE LINKER:-z,lazy)

# Relacy replaces the allocator, so it has a program of its own.
add_executable(ring_model records/ring_model.cpp)
target_include_directories(ring_model PRIVATE ../src)
add_test(NAME Ring.PassesTheModelChecker COMMAND ring_model)

# For the tests that pytest runs.
get_property(not_built GLOBAL PROPERTY TRACECUP_NOT_BUILT)
list(JOIN not_built " " not_built)
file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/toolkit.json CONTENT "{
  \"major\": ${CUDA_MAJOR}, \"minor\": ${CUDA_MINOR}, \"not_built\": \"${not_built}\",
  \"cupti\": \"${NVIDIA_CUPTI}\", \"runtime\": \"${CUDA_SHARED_RUNTIME}\",
  \"cupti_of_headers\": \"${CUPTI_OF_HEADERS}\",
  \"includes\": \"${CUDA_INCLUDE_DIRS}\", \"processor\": \"${CMAKE_SYSTEM_PROCESSOR}\"
}\n")
