# Parsing headers and instantiating their templates would take most of the build. A unity build does
# that once for each target, and is fastest from scratch. Without it the standard headers are
# precompiled, which is fastest after an edit to one source.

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

function(tracecup_precompile_headers target)
  if(TRACECUP_UNITY)
    return()
  endif()
  set(headers algorithm array atomic chrono condition_variable deque functional map memory mutex
              optional span string thread unordered_map vector ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()
