# In the folders that ./build configures, compiles the whole project with ASan and UBSan.
set(NNC_SANITIZE "" CACHE STRING "'test' for a build that is quick to make, 'fuzz' for one that guides libFuzzer")
if(NOT NNC_SANITIZE)
  return()
endif()

# The check of `function` reads the bytes before a callee, and a CPU kernel has none.
set(checks -fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all)
add_library(nnc-sanitizers INTERFACE)
target_link_options(nnc-sanitizers INTERFACE ${checks})
target_compile_options(nnc-sanitizers INTERFACE ${checks} -D_GLIBCXX_ASSERTIONS -gline-tables-only
                       -fPIC -pthread)
if(NNC_SANITIZE STREQUAL "fuzz")
  target_compile_options(nnc-sanitizers INTERFACE -O1 -fsanitize=fuzzer-no-link)
else()
  target_compile_options(nnc-sanitizers INTERFACE -O0 -fsanitize-address-outline-instrumentation)
endif()

# Most of a short source's time would go to reading these.
find_package(nlohmann_json 3.11 REQUIRED)
file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_library(nnc-sanitized-pch OBJECT ${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp)
target_link_libraries(nnc-sanitized-pch PRIVATE nnc-sanitizers nlohmann_json::nlohmann_json)
target_precompile_headers(nnc-sanitized-pch PRIVATE <algorithm> <chrono> <filesystem> <fstream>
                          <iostream> <mutex> <span> <sstream> <thread> <nlohmann/json.hpp>)

function(nnc_sanitize_target target)
  foreach(property COMPILE_OPTIONS LINK_OPTIONS)
    get_target_property(options nnc-sanitizers INTERFACE_${property})
    set_property(TARGET ${target} APPEND PROPERTY ${property} ${options})
  endforeach()

  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  if(NOT sources MATCHES "\\.cpp(;|$)" OR sources MATCHES "\\.c(;|$)")
    return()
  endif()
  get_target_property(has_own ${target} PRECOMPILE_HEADERS)
  if(NOT has_own)
    target_precompile_headers(${target} REUSE_FROM nnc-sanitized-pch)
  endif()
  # A source's own -O2 would have the last word.
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    get_property(options SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(options MATCHES "-O")
      list(FILTER options EXCLUDE REGEX "-O[0-3s]")
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS ${options})
    endif()
  endforeach()
endfunction()

function(nnc_sanitize_folder folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets nnc-sanitized-pch)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|OBJECT)_LIBRARY)$")
      nnc_sanitize_target(${target})
    endif()
  endforeach()

  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder ${subfolders})
    nnc_sanitize_folder(${subfolder})
  endforeach()
endfunction()

# Last of all, so that these options come after each target's own.
cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL nnc_sanitize_folder ${CMAKE_SOURCE_DIR})
