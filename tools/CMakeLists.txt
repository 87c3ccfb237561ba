foreach(folder trace recorder report cli)
  file(GLOB ${folder}_sources CONFIGURE_DEPENDS ${folder}/*.cpp)
endforeach()

add_library(tracecup_trace STATIC ${trace_sources})
target_include_directories(tracecup_trace PUBLIC .)
target_include_directories(tracecup_trace SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_compile_options(tracecup_trace PRIVATE -fvisibility=hidden -ffunction-sections)

add_library(tracecup_recorder SHARED ${recorder_sources})
target_include_directories(tracecup_recorder PRIVATE ../src)
target_link_libraries(tracecup_recorder PRIVATE cupti tracecup_trace Threads::Threads)
tracecup_link_self_contained(tracecup_recorder ${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map)

add_library(tracecup_report STATIC ${report_sources})
target_include_directories(tracecup_report SYSTEM PRIVATE ${SQLITE_INCLUDE_DIR})
target_link_libraries(tracecup_report PUBLIC tracecup_trace tracecup_format
                      PRIVATE ${SQLITE_ARCHIVE} Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(tracecup_report PRIVATE TRACECUP_VERSION="${PROJECT_VERSION}")

# Most of the tool's build time would go to optimising the parser. It is linked last, because the
# linker keeps the first copy of each inline function, and these would make conversions slow.
add_library(tracecup_parser STATIC cli/main.cpp)
target_include_directories(tracecup_parser PRIVATE .)
target_link_libraries(tracecup_parser PRIVATE CLI11::CLI11)
target_compile_definitions(tracecup_parser PRIVATE TRACECUP_VERSION="${PROJECT_VERSION}")
target_compile_options(tracecup_parser PRIVATE -O0)

list(FILTER cli_sources EXCLUDE REGEX "/main.cpp$")
add_executable(tracecup ${cli_sources})
target_link_libraries(tracecup PRIVATE tracecup_report tracecup_trace tracecup_format
                      tracecup_support_table tracecup_parser)
add_dependencies(tracecup tracecup_recorder)
# For tracecup doctor.
target_sources(tracecup PRIVATE ../src/base/elf_file.cpp)
target_link_libraries(tracecup PRIVATE cuda_headers)

if(TRACECUP_BUILD_TESTS)
  add_executable(tracecup_demo demo/demo.cpp)
  target_include_directories(tracecup_demo PRIVATE .)
  tracecup_link_any_driver(tracecup_demo)

  add_executable(tracecup_make_trace bench/conversion/make_trace.cpp)
  target_link_libraries(tracecup_make_trace PRIVATE tracecup_trace)
  set_target_properties(tracecup_make_trace PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

  if(NVCC)
    add_subdirectory(bench)
  endif()
endif()
