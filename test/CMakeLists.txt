# Configures lit, which runs every test: `lit build/test`.

function(nnc_has_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(NNC_PYTHON python3 VALIDATOR nnc_has_numpy DOC "A Python with numpy, for the tests")
find_path(NNC_LLVM_TOOLS FileCheck HINTS /usr/lib/llvm-22/bin DOC "The folder of FileCheck and lit")
if(NOT NNC_PYTHON OR NOT NNC_LLVM_TOOLS)
  message(STATUS "Leaving out the tests, which need FileCheck and a python3 with numpy")
  return()
endif()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# A folder's CMakeLists.txt adds test programs. They land in build/bin, where RUN lines find them.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
