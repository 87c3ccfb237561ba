# Neither program has a run path: the library path chooses the driver, and LD_PRELOAD the libcupti.
file(GLOB describers CONFIGURE_DEPENDS describe/*.cpp)
add_library(conformance_account STATIC account.cpp ${describers})
target_link_libraries(conformance_account PUBLIC cuda_headers PRIVATE src_base_text)
# It has main(), which the tests that only describe records must not get.
set_source_files_properties(account.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB scenarios CONFIGURE_DEPENDS *.cpp)
list(FILTER scenarios EXCLUDE REGEX "/account\\.cpp$")
add_executable(conformance ${scenarios})
target_link_libraries(conformance PRIVATE conformance_account cupti test_support ${CMAKE_DL_LIBS})
target_compile_options(conformance PRIVATE -Wno-deprecated-declarations)
tracecup_link_any_driver(conformance)

tracecup_add_nvcc_program(${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/conformance_runtime runtime.cu
  OPTIONS -std=c++20 -I${PROGRAM_CUPTI_DIR} -I${PROJECT_SOURCE_DIR}/tests -I${PROJECT_SOURCE_DIR}/src
          -I${PROJECT_SOURCE_DIR}/tools
          $<TARGET_FILE:conformance_account>
          $<TARGET_FILE:src_base_text>
          -Xlinker $<TARGET_FILE:cupti>,$<TARGET_FILE:simulated_driver>
  DEPENDS conformance_account cupti simulated_driver)
