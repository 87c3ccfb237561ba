# Each folder of src/ is one target, which sees the headers of only the folders that it uses.
#
# A target's include path is a tree with a single link, to its own folder. So `#include "model/x.h"`
# compiles only where the target uses model, directly or through another folder.

function(tracecup_target_of folder result)
  string(REPLACE / _ name ${folder})
  set(${result} src_${name} PARENT_SCOPE)
endfunction()

# Declares src/FOLDER, of all its sources but those that match EXCEPT. USES names earlier folders.
function(tracecup_add_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "USES;SOURCES")
  tracecup_target_of(${folder} target)
  set(path ${PROJECT_SOURCE_DIR}/src/${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${path}/*.cpp)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/(${arg_EXCEPT})\\.cpp$")
  endif()
  add_library(${target} STATIC ${sources} ${arg_SOURCES})

  set(view ${PROJECT_BINARY_DIR}/views/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${path} ${view}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${view})
  foreach(used IN LISTS arg_USES)
    tracecup_target_of(${used} used_target)
    if(NOT TARGET ${used_target})
      message(FATAL_ERROR "src/${folder} may use only folders that come before it, not ${used}")
    endif()
    target_link_libraries(${target} PUBLIC ${used_target})
  endforeach()
  set_property(GLOBAL APPEND PROPERTY TRACECUP_FOLDERS ${folder})
endfunction()

# A source in a folder that is no target would be left out of the build without a word.
function(tracecup_check_folders)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "ALSO")
  get_property(known GLOBAL PROPERTY TRACECUP_FOLDERS)
  file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR}/src CONFIGURE_DEPENDS
       ${PROJECT_SOURCE_DIR}/src/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    if(NOT folder IN_LIST known AND NOT folder IN_LIST arg_ALSO)
      message(FATAL_ERROR "src/${folder} is not a target; add it to src/CMakeLists.txt")
    endif()
  endforeach()
endfunction()

# A shared object of all that one folder's target defines, and what that needs.
function(tracecup_add_shared_object name folder_target version_script)
  add_library(${name} SHARED $<TARGET_OBJECTS:${folder_target}>)
  target_link_libraries(${name} PRIVATE ${folder_target})
  tracecup_link_self_contained(${name} ${version_script})
endfunction()
