find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_path(CAPSTONE_INCLUDE_DIR capstone/capstone.h REQUIRED)
  find_library(CAPSTONE_ARCHIVE libcapstone.a REQUIRED)
endif()
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_library(LZ4_ARCHIVE liblz4.a REQUIRED)
find_library(DEFLATE_ARCHIVE libdeflate.a REQUIRED)
find_library(IBERTY_ARCHIVE NAMES libiberty_pic.a libiberty.a REQUIRED)
# libdw, and what it needs.
foreach(name dw elf z lzma bz2)
  find_library(${name}_ARCHIVE lib${name}.a REQUIRED)
  list(APPEND DW_ARCHIVES ${${name}_ARCHIVE})
endforeach()
find_path(CEREAL_INCLUDE_DIR cereal/cereal.hpp REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(SQLITE_INCLUDE_DIR sqlite3.h REQUIRED)
find_library(SQLITE_ARCHIVE libsqlite3.a REQUIRED)

# For a library that lives in other people's processes: it brings its own hidden C++ library, and
# stays loaded because patches and exit handlers point into it. libgcc_s stays shared, since a
# private unwinder aborts on a client's exception.
function(tracecup_link_self_contained target version_script)
  target_link_options(${target} PRIVATE -static-libstdc++
    LINKER:--version-script=${version_script},-z,nodelete,-z,defs,-z,now,--gc-sections,--as-needed
    LINKER:-Bsymbolic)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${version_script})
endfunction()

# The simulated driver stands in at link time only. At run time the library path chooses the driver.
function(tracecup_link_any_driver target)
  target_link_libraries(${target} PRIVATE simulated_driver)
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
endfunction()
