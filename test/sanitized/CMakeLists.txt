# In the folders that ./build configures, compiles the whole project with ASan and UBSan.
set(NNC_SANITIZE "" CACHE STRING "'test' for a build that is quick to make, 'fuzz' for one that guides libFuzzer")
if(NOT NNC_SANITIZE)
  return()
endif()

function(nnc_sanitize_folder folder)
  # The check of `function` reads the bytes before a callee, and a CPU kernel has none.
  set(checks -fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all)
  set(options -fPIC -gline-tables-only -D_GLIBCXX_ASSERTIONS ${checks})
  if(NNC_SANITIZE STREQUAL "fuzz")
    list(APPEND options -O1 -fsanitize=fuzzer-no-link)
  else()
    list(APPEND options -O0 -fsanitize-address-outline-instrumentation)
  endif()

  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|OBJECT)_LIBRARY)$")
      target_compile_options(${target} PRIVATE ${options})
      target_link_options(${target} PRIVATE ${checks})
    endif()
  endforeach()

  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder ${subfolders})
    nnc_sanitize_folder(${subfolder})
  endforeach()
endfunction()

# Last of all, so that these options come after each target's own.
cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL nnc_sanitize_folder ${CMAKE_SOURCE_DIR})
