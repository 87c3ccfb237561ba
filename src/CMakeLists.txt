set(generated ${PROJECT_BINARY_DIR}/generated)
set(soname libcupti.so.${CUDA_MAJOR})
set(python ${Python3_EXECUTABLE} -B)

set(from_table stubs.cpp exports.map support_rows.inc)
list(TRANSFORM from_table PREPEND ${generated}/)
add_custom_command(OUTPUT ${from_table}
  COMMAND ${python} generate.py code --include-dir ${CUPTI_INCLUDE_DIR} --soname ${soname}
          --output-dir ${generated}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/compat
  DEPENDS ../compat/generate.py ../compat/table.py ../compat/table.csv ${CUPTI_INCLUDE_DIR}/cupti.h)

set(from_headers driver_wrappers.cpp runtime_wrappers.cpp driver_ids.inc driver_names.inc
                 runtime_names.inc result_names.inc activity_layouts.inc)
list(TRANSFORM from_headers PREPEND ${generated}/)
add_custom_command(OUTPUT ${from_headers}
  COMMAND ${python} generate_wrappers.py --include-dirs ${CUDA_INCLUDE_DIRS}
          --output-dir ${generated}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools/codegen
  DEPENDS ../tools/codegen/generate_wrappers.py ../tools/codegen/cuda_headers.py
          ${CUPTI_INCLUDE_DIR}/cupti.h)
add_custom_target(generated_sources DEPENDS ${from_table} ${from_headers})
set_source_files_properties(${generated}/driver_wrappers.cpp ${generated}/runtime_wrappers.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/intercept/interop_types
             COMPILE_OPTIONS "-Wno-deprecated-declarations;-fno-lto")

if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/patch/arch_${CMAKE_SYSTEM_PROCESSOR}.cpp)
  message(FATAL_ERROR "The patcher does not support ${CMAKE_SYSTEM_PROCESSOR} processors")
endif()
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
file(GLOB core_sources CONFIGURE_DEPENDS */*.cpp)
list(REMOVE_ITEM core_sources ${api_sources})
list(FILTER api_sources EXCLUDE REGEX "/support_table.cpp$")
list(FILTER core_sources EXCLUDE REGEX "/(patch/arch_[^/]*|base/format.cpp)$")

# Each of these takes a measurable part off the cost of a traced call. The library's thread-local
# variables are small enough for the static space that the loader reserves for dlopen.
add_compile_options(-fno-plt -ftls-model=initial-exec
                    $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprfchw>)

add_library(tracecup_format STATIC base/format.cpp)
# Unoptimised, it would make the library need libm.
target_compile_options(tracecup_format PRIVATE $<$<NOT:$<CONFIG:Release>>:-O1>)
target_include_directories(tracecup_format PUBLIC .)
target_include_directories(tracecup_format SYSTEM PUBLIC
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

# Everything below the exported functions. The unit tests link it too.
add_library(tracecup_core STATIC ${core_sources} patch/arch_${CMAKE_SYSTEM_PROCESSOR}.cpp
            ${generated}/driver_wrappers.cpp ${generated}/runtime_wrappers.cpp)
add_dependencies(tracecup_core generated_sources)
target_include_directories(tracecup_core PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(tracecup_core SYSTEM PUBLIC ${generated} PRIVATE ${CAPSTONE_INCLUDE_DIR})
target_link_libraries(tracecup_core
  PUBLIC cuda_headers tracecup_format Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE ${CAPSTONE_ARCHIVE} ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE})
# spdlog's own header-only target would bring in the shared fmt.
target_include_directories(tracecup_core SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(base/log.cpp PROPERTIES
  COMPILE_DEFINITIONS "SPDLOG_FMT_EXTERNAL;FMT_HEADER_ONLY" COMPILE_OPTIONS "-O1;-fno-lto")
target_compile_options(tracecup_core PRIVATE -fvisibility=hidden -ffunction-sections)
tracecup_precompile_headers(tracecup_core fmt/core.h)
set_source_files_properties(base/log.cpp ${generated}/driver_wrappers.cpp
  ${generated}/runtime_wrappers.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# The command-line tool prints it too.
add_library(tracecup_support_table STATIC api/support_table.cpp)
add_dependencies(tracecup_support_table generated_sources)
target_include_directories(tracecup_support_table PUBLIC . PRIVATE ${generated})
target_link_libraries(tracecup_support_table PRIVATE cuda_headers)

add_library(cupti SHARED ${api_sources} ${generated}/stubs.cpp)
add_dependencies(cupti generated_sources)
tracecup_precompile_headers(cupti fmt/core.h)
set_target_properties(cupti PROPERTIES SOVERSION ${CUDA_MAJOR})
target_compile_definitions(cupti PRIVATE TRACECUP_VERSION="${PROJECT_VERSION}")
target_link_libraries(cupti PRIVATE tracecup_core tracecup_support_table PUBLIC cuda_headers)
target_include_directories(cupti INTERFACE ${PROJECT_SOURCE_DIR}/include)
tracecup_link_self_contained(cupti ${generated}/exports.map)
set_target_properties(tracecup_core cupti PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
# Capstone's archive would bring a decoder for every processor, and relocating their tables is a
# tenth of the time to load. Only x86's is ever opened.
if(CAPSTONE_ARCHIVE)
  foreach(processor AArch64 ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore)
    target_link_options(cupti PRIVATE
      LINKER:--defsym=${processor}_global_init=0,--defsym=${processor}_option=0)
  endforeach()
endif()
# Nsight Systems looks for the name with the minor version.
add_custom_command(TARGET cupti POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${soname} $<TARGET_FILE:cupti>.${CUDA_MINOR})

add_library(checkpoint SHARED api/libcheckpoint/forward.cpp)
target_compile_definitions(checkpoint PRIVATE TRACECUP_SONAME="${soname}")
target_include_directories(checkpoint PRIVATE .)
target_link_libraries(checkpoint PRIVATE ${CMAKE_DL_LIBS} PUBLIC cuda_headers)
add_dependencies(checkpoint cupti)
tracecup_link_self_contained(checkpoint ${CMAKE_CURRENT_SOURCE_DIR}/api/libcheckpoint/exports.map)
