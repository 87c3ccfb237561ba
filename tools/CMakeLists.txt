add_library(tracecup_trace STATIC trace/reader.cpp trace/writer.cpp)
target_include_directories(tracecup_trace PUBLIC .)
target_include_directories(tracecup_trace SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})

add_library(tracecup_recorder SHARED
            recorder/recorder.cpp recorder/recording.cpp recorder/translator.cpp)
target_link_libraries(tracecup_recorder PRIVATE cupti tracecup_trace Threads::Threads)
tracecup_link_self_contained(tracecup_recorder ${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tracecup ${cli_sources})
target_link_libraries(tracecup PRIVATE tracecup_trace tracecup_support_table CLI11::CLI11 tracecup_format)
target_compile_definitions(tracecup PRIVATE TRACECUP_VERSION="${PROJECT_VERSION}"
                           TRACECUP_LIBRARY_NAME="$<TARGET_SONAME_FILE_NAME:cupti>")
# Most of its build time would go to optimising the parser.
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(tracecup tracecup_recorder)

if(TRACECUP_BUILD_TESTS)
  add_executable(tracecup_demo demo/demo.cpp)
  target_include_directories(tracecup_demo PRIVATE .)
  tracecup_link_any_driver(tracecup_demo)

  if(NVCC)
    add_subdirectory(bench)
  endif()
endif()
