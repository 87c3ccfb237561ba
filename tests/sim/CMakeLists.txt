file(GLOB sim_sources CONFIGURE_DEPENDS *.cpp graphs/*.cpp memory/*.cpp)
add_library(simulated_driver SHARED ${sim_sources})
set_target_properties(simulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)
target_link_libraries(simulated_driver PUBLIC cuda_headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(simulated_driver PRIVATE .)
target_compile_options(simulated_driver PRIVATE -O1)
target_link_options(simulated_driver PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-Bsymbolic,-z,defs)

add_library(simulated_nvml SHARED nvml.c)
set_target_properties(simulated_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim)
target_compile_options(simulated_nvml PRIVATE -Wno-unused-parameter)
add_dependencies(simulated_driver simulated_nvml)
