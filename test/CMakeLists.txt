# Configures lit, which runs every test: `lit build/test`.

option(NNC_ALL_TESTS "Fail where a test program would be left out for lack of a tool" OFF)

# Sets `result` to whether all the remaining arguments, which name variables, are true.
function(nnc_can_build result what)
  set(${result} TRUE PARENT_SCOPE)
  foreach(needed ${ARGN})
    if(NOT ${needed})
      set(${result} FALSE PARENT_SCOPE)
      if(NNC_ALL_TESTS)
        message(FATAL_ERROR "nnc: cannot build ${what} without ${needed}")
      endif()
      message(NOTICE "nnc: leaving out ${what}, for lack of ${needed}; tools/test installs it")
    endif()
  endforeach()
endfunction()

function(nnc_has_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(NNC_PYTHON python3 VALIDATOR nnc_has_numpy DOC "A Python with numpy, for the tests")
find_path(NNC_LLVM_TOOLS FileCheck HINTS /usr/lib/llvm-22/bin DOC "The folder of FileCheck and lit")
nnc_can_build(can "the tests" NNC_PYTHON NNC_LLVM_TOOLS)
if(NOT can)
  return()
endif()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# A folder's CMakeLists.txt adds test programs. They land in build/bin, where RUN lines find them.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
