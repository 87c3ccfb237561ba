# The options and outside libraries of the tool's folders, and the command and recorder that they make.

target_include_directories(src_trace SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(src_trace PRIVATE ${DEFLATE_ARCHIVE})
# These are linked into the recorder as well.
foreach(target src_trace src_trace_output src_watch src_demangle)
  target_compile_options(${target} PRIVATE -fvisibility=hidden -ffunction-sections)
endforeach()

target_include_directories(src_recorder SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
target_link_libraries(src_recorder_events PUBLIC cupti Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(src_recorder_events PRIVATE TRACECUP_SONAME="${soname}")
tracecup_add_shared_object(tracecup_recorder src_recorder
                           ${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map)
# It looks up each function itself, but still needs some libcupti to be loaded.
target_link_options(tracecup_recorder PRIVATE LINKER:--push-state,--no-as-needed,$<TARGET_FILE:cupti>,--pop-state)

# The recorder has only the header of sources/os, whose code is a library of its own.
target_include_directories(src_recorder_events PUBLIC
                           $<TARGET_PROPERTY:src_sources_os,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(src_sources_os PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
tracecup_add_shared_object(tracecup_osrt src_sources_os ${CMAKE_CURRENT_SOURCE_DIR}/sources/os/exports.map)
configure_file(sources/pytorch/sitecustomize.py ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pytorch/sitecustomize.py COPYONLY)

file(GLOB python_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     python/tracecup/*.py python/tracecup/py.typed)
foreach(file ${python_files})
  configure_file(${file} ${PROJECT_BINARY_DIR}/${file} COPYONLY)
endforeach()

target_include_directories(src_analysis SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_include_directories(src_analysis_steps SYSTEM PRIVATE ${CEREAL_INCLUDE_DIR})
target_compile_definitions(src_analysis_steps PRIVATE TRACECUP_VERSION="${PROJECT_VERSION}")
target_include_directories(src_analysis_explain SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_include_directories(src_import SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${SQLITE_INCLUDE_DIR})
target_link_libraries(src_import PRIVATE ${SQLITE_ARCHIVE} ${z_ARCHIVE} Threads::Threads ${CMAKE_DL_LIBS})

# The report's page, as one text with its style and script in it.
foreach(part page.html style.css script.js)
  string(MAKE_C_IDENTIFIER ${part} name)
  file(READ ${CMAKE_CURRENT_SOURCE_DIR}/report/${part} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/${part})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT ${generated}/report/page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
target_include_directories(src_report PRIVATE ${generated}/report)

target_include_directories(src_export SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${SQLITE_INCLUDE_DIR})
target_link_libraries(src_export PRIVATE ${SQLITE_ARCHIVE} Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(src_export PRIVATE TRACECUP_VERSION="${PROJECT_VERSION}")
target_link_libraries(src_symbols PRIVATE ${DW_ARCHIVES} ${ZSTD_ARCHIVE} Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(src_demangle PRIVATE ${IBERTY_ARCHIVE} Threads::Threads)
target_link_libraries(src_cli PRIVATE cuda_headers)

# Most of the tool's build time would go to optimising the parser. It is linked last, because the
# linker keeps the first copy of each inline function, and these would make conversions slow.
target_link_libraries(src_cli_arguments PRIVATE CLI11::CLI11)
target_compile_definitions(src_cli_arguments PRIVATE TRACECUP_VERSION="${PROJECT_VERSION}")
target_compile_options(src_cli_arguments PRIVATE -O0)

add_executable(tracecup $<TARGET_OBJECTS:src_cli>)
target_link_libraries(tracecup PRIVATE src_cli src_cli_run src_cli_doctor src_cli_watch src_cli_files
                      src_cli_program src_report src_import src_export src_analysis_explain src_analysis_steps
                      src_analysis_timeline src_analysis src_symbols src_trace_output src_trace src_watch
                      src_base_text src_demangle src_cli_arguments)
add_dependencies(tracecup tracecup_recorder tracecup_osrt)
