# Parsing headers and instantiating their templates would take most of the build. So common headers
# are precompiled, and a unity build reads the rest once for each target.

# Applies to every target in `directory` and below. A source with options of its own stays apart.
function(tracecup_enable_unity_builds directory)
  if(NOT TRACECUP_UNITY)
    return()
  endif()
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(LENGTH sources count)
    if(count LESS 2)
      continue()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    tracecup_enable_unity_builds(${child})
  endforeach()
endfunction()

# Parses the standard headers and HEADERS once for all of TARGETS, whose options must be alike.
function(tracecup_share_precompiled_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TARGETS;HEADERS")
  set(headers algorithm array atomic chrono condition_variable deque functional list map memory mutex
              optional set span string thread unordered_map unordered_set variant vector ${arg_HEADERS})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  # A target of its own, or the others would wait for the whole of the first.
  set(empty ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${empty} CONTENT "")
  add_library(${name} OBJECT ${empty})
  target_precompile_headers(${name} PRIVATE ${headers})
  foreach(target IN LISTS arg_TARGETS)
    target_precompile_headers(${target} REUSE_FROM ${name})
  endforeach()
endfunction()
