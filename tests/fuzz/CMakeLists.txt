# libFuzzer needs Clang, so test_fuzz.py configures this folder as a project of its own. The main
# build includes it only so that clang-tidy knows how to read the targets.
cmake_minimum_required(VERSION 3.22)
project(tracecup_fuzzers LANGUAGES CXX)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
cmake_path(NORMAL_PATH root)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_STANDARD 20)
  include(${root}/tools/cmake/CudaToolkit.cmake)
  add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                      -fno-sanitize-recover=all)
  add_link_options(-fsanitize=fuzzer,address,undefined)
endif()

# Builds NAME_fuzzer.cpp with the product's SOURCES, which are relative to the repository.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND ${root})
  if(PROJECT_IS_TOP_LEVEL)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp ${arg_SOURCES})
    target_link_libraries(${name}_fuzzer PRIVATE cuda_headers ${arg_LIBRARIES})
  else()
    add_library(${name}_fuzzer OBJECT EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
    target_link_libraries(${name}_fuzzer PRIVATE cuda_headers)
  endif()
  target_include_directories(${name}_fuzzer PRIVATE ${root}src)
endfunction()

add_fuzzer(elf SOURCES src/base/files/elf_file.cpp)
add_fuzzer(image SOURCES src/base/files/elf_file.cpp src/model/fat_binary.cpp src/model/symbols.cpp
           LIBRARIES lz4 zstd)
add_fuzzer(line_table SOURCES src/sources/stacks/python/line_table.cpp)
file(GLOB payload_sources RELATIVE ${root} ${root}src/sources/nvtx/payload/*.cpp)
add_fuzzer(payload SOURCES ${payload_sources} src/base/text/format.cpp src/base/text/printable.cpp
           LIBRARIES fmt)
# RapidJSON adds to a null pointer before its first allocation.
target_compile_options(payload_fuzzer PRIVATE -fno-sanitize=pointer-overflow)
file(GLOB trace_sources RELATIVE ${root} ${root}src/trace/*.cpp)
add_fuzzer(trace SOURCES ${trace_sources} LIBRARIES deflate)
set_target_properties(payload_fuzzer trace_fuzzer PROPERTIES UNITY_BUILD ${PROJECT_IS_TOP_LEVEL})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_fuzzer(prologue LIBRARIES capstone
             SOURCES src/patch/arch_x86_64.cpp src/base/text/format.cpp src/base/per_process.cpp)
endif()
