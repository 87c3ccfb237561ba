# The options and outside libraries of libcupti's folders, and the shared objects that they make.

function(tracecup_use_headers_of target scope library)
  target_include_directories(${target} SYSTEM ${scope}
                             $<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

get_property(folders GLOBAL PROPERTY TRACECUP_FOLDERS)
list(TRANSFORM folders REPLACE / _)
list(TRANSFORM folders PREPEND src_ OUTPUT_VARIABLE targets)

set(with_cuda ${targets})
list(FILTER with_cuda EXCLUDE REGEX "^src_(base|tables|patch|cupti|sources_nvtx_payload)")
tracecup_share_precompiled_headers(library_headers TARGETS ${with_cuda} HEADERS cupti.h fmt/core.h)
target_link_libraries(library_headers PRIVATE cuda_headers)
tracecup_use_headers_of(library_headers PRIVATE fmt::fmt-header-only)

foreach(target IN LISTS targets ITEMS library_headers)
  # Each of these takes a measurable part off the cost of a traced call. The library's thread-local
  # variables are small enough for the static space that the loader reserves for dlopen.
  target_compile_options(${target} PRIVATE -fno-plt -ftls-model=initial-exec -ffunction-sections
                         $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprfchw>
                         $<$<NOT:$<STREQUAL:${target},src_cupti>>:-fvisibility=hidden>)
  # The tool links these three too.
  if(NOT target MATCHES "^src_(base_|tables)")
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
  endif()
endforeach()

# The header-only targets of fmt and spdlog would each bring in the shared fmt.
tracecup_use_headers_of(src_base_text PUBLIC fmt::fmt-header-only)
target_include_directories(src_base_text SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
tracecup_use_headers_of(src_base PRIVATE spdlog::spdlog_header_only)
# Unoptimised, these two would make the library need libm. With sanitizers it needs that anyway.
set(optimised $<$<NOT:$<CONFIG:Sanitized>>:-O1>)
target_compile_options(src_base_text PRIVATE $<$<NOT:$<CONFIG:Release>>:${optimised}>)
set_source_files_properties(base/log.cpp PROPERTIES
  COMPILE_DEFINITIONS "SPDLOG_FMT_EXTERNAL;FMT_HEADER_ONLY" COMPILE_OPTIONS "${optimised};-fno-lto")
target_link_libraries(src_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(src_patch SYSTEM PRIVATE ${CAPSTONE_INCLUDE_DIR})
target_link_libraries(src_patch PRIVATE ${CAPSTONE_ARCHIVE})
target_link_libraries(src_driver PUBLIC generated_headers)
target_link_libraries(src_model PRIVATE ${ZSTD_ARCHIVE} ${LZ4_ARCHIVE})
target_include_directories(src_client PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(src_sources_stacks_python SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_include_directories(src_sources_nvtx SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_include_directories(src_sources_nvtx_payload SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_link_libraries(src_tables PRIVATE generated_headers)
# The stubs have other signatures than the headers declare.
set_source_files_properties(${generated}/stubs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(src_cupti PRIVATE TRACECUP_VERSION="${PROJECT_VERSION}")

tracecup_add_shared_object(cupti src_cupti ${generated}/exports.map)
set_target_properties(cupti PROPERTIES SOVERSION ${CUDA_MAJOR} INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
target_link_libraries(cupti PUBLIC cuda_headers)
target_include_directories(cupti INTERFACE ${PROJECT_SOURCE_DIR}/include)
# Capstone's archive would bring a decoder for every processor, and relocating their tables is a
# tenth of the time to load. Only x86's is ever opened.
if(CAPSTONE_ARCHIVE)
  foreach(processor AArch64 ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore)
    target_link_options(cupti PRIVATE
      LINKER:--defsym=${processor}_global_init=0,--defsym=${processor}_option=0)
  endforeach()
endif()
# Nsight Systems looks for the name with the minor version that it came with. A wheel has a copy for each
# link, so CUDA 12 gets only its own.
set(minor_names)
set(first_minor 0)
if(CUDA_MAJOR LESS 13)
  set(first_minor ${CUDA_MINOR})
endif()
foreach(minor RANGE ${first_minor} ${CUDA_MINOR})
  list(APPEND minor_names $<TARGET_FILE:cupti>.${minor})
  add_custom_command(TARGET cupti POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${soname} $<TARGET_FILE:cupti>.${minor})
endforeach()
set(minor_names ${minor_names} PARENT_SCOPE)

add_library(checkpoint SHARED cupti/libcheckpoint/forward.cpp)
target_compile_definitions(checkpoint PRIVATE TRACECUP_SONAME="${soname}")
target_link_libraries(checkpoint PRIVATE src_base_files ${CMAKE_DL_LIBS} PUBLIC cuda_headers)
add_dependencies(checkpoint cupti)
tracecup_link_self_contained(checkpoint ${CMAKE_CURRENT_SOURCE_DIR}/cupti/libcheckpoint/exports.map)
