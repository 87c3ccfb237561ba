# Programs that the Python tests run.
set(with_hopper -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=compute_90)
set(out ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
tracecup_add_nvcc_program(${out}/saxpy_static saxpy.cu OPTIONS -g)
tracecup_add_nvcc_program(${out}/saxpy_shared saxpy.cu
  OPTIONS -cudart none -Xlinker ${CUDA_SHARED_RUNTIME},-rpath,${CUDA_LIBRARY_DIR})
tracecup_add_nvcc_program(${out}/graph_launches graph_launches.cu)
tracecup_add_nvcc_program(${out}/late_load late_load.cu)
tracecup_add_nvcc_program(${out}/awkward awkward.cu DEPENDS awkward.h)
tracecup_add_nvcc_program(${out}/awkward_graphs awkward_graphs.cu DEPENDS awkward.h
  OPTIONS ${with_hopper})
tracecup_add_nvcc_program(${out}/awkward_launches awkward_launches.cu DEPENDS awkward.h
  OPTIONS ${with_hopper})
tracecup_add_nvcc_program(${out}/awkward_queues awkward_queues.cu DEPENDS awkward.h)
tracecup_add_nvcc_program(${out}/lazy_checkpoint lazy_checkpoint.cu
  OPTIONS -I${PROGRAM_CUPTI_DIR} -Xlinker $<TARGET_FILE:checkpoint> DEPENDS checkpoint)

add_subdirectory(differential)
add_subdirectory(graphs)

add_library(fake_runtime SHARED fake_runtime.cpp)
set_target_properties(fake_runtime PROPERTIES OUTPUT_NAME cudart_fake SOVERSION ${CUDA_MAJOR})
target_link_libraries(fake_runtime PUBLIC cuda_headers PRIVATE test_support ${CMAKE_DL_LIBS})

add_library(slow_loader SHARED slow_loader.c)

add_library(as_wsl SHARED as_wsl.c)
add_library(one_device SHARED one_device.c)
add_library(interposer SHARED interposer.cpp)
target_link_libraries(interposer PRIVATE cuda_headers ${CMAKE_DL_LIBS})

add_library(scripted_records SHARED scripted_records.cpp)
target_include_directories(scripted_records PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(scripted_records PRIVATE cuda_headers ${CMAKE_DL_LIBS})

add_library(injection SHARED injection.cpp)
target_link_libraries(injection PRIVATE cupti)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})

# On the fake runtime, and on each form of NVIDIA's. LD_PRELOAD chooses the libcupti.
add_executable(exiting exiting.cpp)
target_link_libraries(exiting PRIVATE cupti fake_runtime test_support ${CMAKE_DL_LIBS})
tracecup_link_any_driver(exiting)
target_link_options(exiting PRIVATE "LINKER:-rpath,${out}")
set(as_client -std=c++20 -I${PROGRAM_CUPTI_DIR} -I${PROJECT_SOURCE_DIR}/src
    -Xlinker $<TARGET_FILE:cupti>,$<TARGET_FILE:simulated_driver>)
tracecup_add_nvcc_program(${out}/exiting_static exiting.cpp OPTIONS ${as_client}
  DEPENDS cupti simulated_driver)
tracecup_add_nvcc_program(${out}/exiting_shared exiting.cpp
  OPTIONS ${as_client} -cudart none -Xlinker ${CUDA_SHARED_RUNTIME},-rpath,${CUDA_LIBRARY_DIR}
  DEPENDS cupti simulated_driver)

add_executable(annotated annotated.cpp process_verbs.cpp)
target_link_libraries(annotated PRIVATE test_support ${CMAKE_DL_LIBS})
tracecup_link_any_driver(annotated)

add_executable(native_sites native_sites.cpp)
target_compile_options(native_sites PRIVATE -O2 -g)
target_link_libraries(native_sites PRIVATE test_support)
tracecup_link_any_driver(native_sites)

add_library(torch_cpu SHARED autograd.cpp)
tracecup_link_any_driver(torch_cpu)

if(CUDA_MAJOR GREATER_EQUAL 13)
  add_executable(payloads payloads.cpp)
  target_link_libraries(payloads PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
else()
  set_property(GLOBAL APPEND PROPERTY TRACECUP_NOT_BUILT payloads)
endif()
foreach(mode none speed size)
  tracecup_add_nvcc_program(${out}/driver_calls_${mode}.fatbin driver_calls.cu
    OPTIONS -fatbin -arch=sm_80 --compress-mode=${mode} -Xfatbin -compress-all)
endforeach()
tracecup_add_nvcc_program(${out}/variables.fatbin variables.cu OPTIONS -fatbin -arch=all-major)

# A library, so that it has a copy of NVTX of its own.
add_library(nvtx_from_c SHARED nvtx_from_c.c)
target_link_libraries(nvtx_from_c PRIVATE cuda_headers ${CMAKE_DL_LIBS})

# What the conformance scenarios load.
add_dependencies(conformance build_driver_calls_none.fatbin build_driver_calls_speed.fatbin
                 build_driver_calls_size.fatbin build_variables.fatbin)
