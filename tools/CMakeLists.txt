add_executable(tracecup_demo demo/demo.cpp)
target_include_directories(tracecup_demo PRIVATE ../src)
tracecup_link_any_driver(tracecup_demo)

add_executable(tracecup_make_trace bench/conversion/make_trace.cpp)
target_link_libraries(tracecup_make_trace PRIVATE src_trace_output)
set_target_properties(tracecup_make_trace PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

add_subdirectory(bench)
