# What cmake --install and CPack write. The libraries have NVIDIA's names, so they get a folder that
# is on no search path, and no prefix makes them replace or hide NVIDIA's.
include(CMakePackageConfigHelpers)
include(ExternalProject)

set(private_dir lib/tracecup/cuda${CUDA_MAJOR})
set(templates ${PROJECT_SOURCE_DIR}/tools/packaging)

set_target_properties(tracecup_recorder PROPERTIES INSTALL_RPATH $ORIGIN)
# The links are needed at run time: Triton and Nsight Systems open them.
install(TARGETS cupti checkpoint tracecup_recorder tracecup_osrt DESTINATION ${private_dir} COMPONENT runtime)
install(FILES src/sources/pytorch/sitecustomize.py DESTINATION ${private_dir}/pytorch COMPONENT runtime)
install(FILES ${minor_names} DESTINATION ${private_dir} COMPONENT runtime)
configure_file(${templates}/tracecup.pc.in tracecup.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracecup.pc DESTINATION lib/pkgconfig
        RENAME tracecup-cuda${CUDA_MAJOR}.pc COMPONENT development)
# The build for a second toolkit ends here.
if(TRACECUP_FIRST_MAJOR EQUAL CUDA_MAJOR)
  message(FATAL_ERROR "TRACECUP_SECOND_TOOLKIT is CUDA ${CUDA_MAJOR}, as the first toolkit is")
elseif(TRACECUP_FIRST_MAJOR)
  return()
endif()

install(TARGETS tracecup DESTINATION bin COMPONENT runtime)
install(FILES LICENSE README.md DESTINATION share/doc/tracecup COMPONENT runtime)
install(DIRECTORY docs DESTINATION share/doc/tracecup COMPONENT runtime)
# The notices of the libraries that are linked in, where the system has them.
foreach(name bz2 capstone cereal cli11 deflate dw fmt iberty lz4 lzma protozero rapidjson spdlog sqlite3 utfcpp
        xxhash zlib1g zstd)
  set(notice /usr/share/doc/lib${name}-dev/copyright)
  if(NOT EXISTS ${notice})
    set(notice /usr/share/doc/${name}-dev/copyright)
  endif()
  if(EXISTS ${notice})
    file(REAL_PATH ${notice} notice)
    install(FILES ${notice} DESTINATION share/doc/tracecup/notices RENAME ${name} COMPONENT runtime)
  endif()
endforeach()

install(DIRECTORY include/tracecup DESTINATION include COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/tracecup.pc DESTINATION lib/pkgconfig COMPONENT development)
write_basic_package_version_file(tracecupConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${templates}/tracecupConfig.cmake ${PROJECT_BINARY_DIR}/tracecupConfigVersion.cmake
        DESTINATION lib/cmake/tracecup COMPONENT development)

if(TRACECUP_SECOND_TOOLKIT)
  set(second ${PROJECT_BINARY_DIR}/second)
  foreach(name CMAKE_BUILD_TYPE CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_MAKE_PROGRAM
               CMAKE_SHARED_LINKER_FLAGS CMAKE_PREFIX_PATH CMAKE_LIBRARY_PATH Python3_EXECUTABLE
               TRACECUP_UNITY TRACECUP_WERROR)
    list(JOIN ${name} "|" value)
    list(APPEND inherited -D${name}=${value})
  endforeach()
  ExternalProject_Add(second_toolkit SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${second}
    LIST_SEPARATOR "|"
    CMAKE_ARGS ${inherited} -DCUDAToolkit_ROOT=${TRACECUP_SECOND_TOOLKIT}
               -DTRACECUP_FIRST_MAJOR=${CUDA_MAJOR} -DTRACECUP_BUILD_TESTS=OFF
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --target checkpoint tracecup_recorder tracecup_osrt
    BUILD_ALWAYS ON INSTALL_COMMAND "")
  install(SCRIPT ${second}/cmake_install.cmake ALL_COMPONENTS)
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_COMPONENTS_ALL runtime development)
set(CPACK_PACKAGE_CONTACT "tracecup maintainers")
set(CPACK_PACKAGE_FILE_NAME tracecup-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_PROJECT_CONFIG_FILE ${templates}/each_generator.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME tracecup)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The tracecup command and the libraries.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME tracecup-dev)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The header, the CMake package and the pkg-config files.")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "tracecup (= ${PROJECT_VERSION})")
include(CPack)
