# The sources that are generated from the tables in compat/ and from the toolkit's headers.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(soname libcupti.so.${CUDA_MAJOR})
set(python ${Python3_EXECUTABLE} -B)

set(from_tables stubs.cpp exports.map support_rows.inc function_effects.inc)
list(TRANSFORM from_tables PREPEND ${generated}/)
file(GLOB tables CONFIGURE_DEPENDS ${compat}/*.csv ${compat}/*.py)
add_custom_command(OUTPUT ${from_tables}
  COMMAND ${python} generate.py code --include-dir ${CUPTI_INCLUDE_DIR} --soname ${soname}
          --output-dir ${generated}
  WORKING_DIRECTORY ${compat}
  DEPENDS ${tables} ${CUPTI_INCLUDE_DIR}/cupti.h)

set(wrappers ${generated}/driver_wrappers.cpp ${generated}/runtime_wrappers.cpp)
set(from_headers driver_ids.inc driver_names.inc runtime_names.inc result_names.inc
                 activity_layouts.inc)
list(TRANSFORM from_headers PREPEND ${generated}/)
set(codegen ${PROJECT_SOURCE_DIR}/tools/codegen)
add_custom_command(OUTPUT ${wrappers} ${from_headers}
  COMMAND ${python} generate_wrappers.py --include-dirs ${CUDA_INCLUDE_DIRS}
          --output-dir ${generated}
  WORKING_DIRECTORY ${codegen}
  DEPENDS ${codegen}/generate_wrappers.py ${codegen}/cuda_headers.py ${compat}/older_runtime.txt
          ${CUPTI_INCLUDE_DIR}/cupti.h)
set_source_files_properties(${wrappers} PROPERTIES INCLUDE_DIRECTORIES ${compat}/headers/interop
  COMPILE_OPTIONS "-Wno-deprecated-declarations;-fno-lto" SKIP_PRECOMPILE_HEADERS ON)

add_custom_target(generated_sources DEPENDS ${from_tables} ${wrappers} ${from_headers})
add_library(generated_headers INTERFACE)
add_dependencies(generated_headers generated_sources)
target_include_directories(generated_headers SYSTEM INTERFACE ${generated})
target_link_libraries(generated_headers INTERFACE cuda_headers)
