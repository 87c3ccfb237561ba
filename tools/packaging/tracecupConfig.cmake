# Defines tracecup::cupti and tracecup::checkpoint for the CUDA major version in tracecup_CUDA_MAJOR.
# That defaults to the version that find_package(CUDAToolkit) has found, or else to the newest that
# is installed. CUPTI's headers come from the toolkit.

function(_tracecup_import)
  get_filename_component(prefix "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
  get_filename_component(prefix "${prefix}/../../../.." ABSOLUTE)
  set(wanted ${tracecup_CUDA_MAJOR} ${CUDAToolkit_VERSION_MAJOR} "*")
  list(GET wanted 0 wanted)
  file(GLOB folders "${prefix}/lib/tracecup/cuda${wanted}")
  if(NOT folders)
    set(tracecup_FOUND FALSE PARENT_SCOPE)
    set(tracecup_NOT_FOUND_MESSAGE "${prefix} has no tracecup for CUDA ${wanted}" PARENT_SCOPE)
    return()
  endif()
  list(GET folders -1 folder)
  string(REGEX MATCH "[0-9]+$" major "${folder}")
  if(TARGET tracecup::cupti)
    return()
  endif()

  foreach(file libcupti.so.${major} libcheckpoint.so)
    string(REGEX REPLACE "^lib|\\.so.*" "" name ${file})
    add_library(tracecup::${name} SHARED IMPORTED)
    # An RPATH is searched before LD_LIBRARY_PATH, which often has NVIDIA's library.
    set_target_properties(tracecup::${name} PROPERTIES
      IMPORTED_LOCATION "${folder}/${file}" IMPORTED_SONAME ${file}
      INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
      INTERFACE_LINK_OPTIONS "$<HOST_LINK:LINKER:--disable-new-dtags>")
  endforeach()
endfunction()

_tracecup_import()
