# Finds MLIR, and defines how the compiler's libraries are built.

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)

add_library(nnc-mlir INTERFACE)
target_include_directories(nnc-mlir INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(nnc-mlir SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/generated)
# The time of a compilation goes to libMLIR and libLLVM, so -O1 costs little and builds faster.
target_compile_options(nnc-mlir INTERFACE -O1 "SHELL:-Xclang -fno-pch-timestamp")
# A program with the property NNC_HOLDS_LLVM takes what it uses from the archives, and needs no LLVM installed.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
target_link_libraries(nnc-mlir INTERFACE
  "$<IF:$<BOOL:$<TARGET_PROPERTY:NNC_HOLDS_LLVM>>,${archives};-lz;-l:libzstd.so.1,MLIR;LLVM>")

add_library(nnc-pch OBJECT ${PROJECT_SOURCE_DIR}/cmake/Precompiled.cpp)
target_link_libraries(nnc-pch PRIVATE nnc-mlir)
target_precompile_headers(nnc-pch PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

add_custom_target(nnc-generated)

# Runs mlir-tblgen on `source`, into the include path beside it: dialects/nn/Ops.h.inc.
function(nnc_tablegen source output)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(path ${PROJECT_BINARY_DIR}/generated/${folder}/${output})
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${parent})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR} --write-if-changed
            -d ${path}.d -o ${path} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source}
    DEPFILE ${path}.d)
  string(MAKE_C_IDENTIFIER "generate_${folder}_${output}" target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(nnc-generated ${target})
endfunction()

# Compiles `target` against MLIR, the generated headers and the precompiled header.
function(nnc_use_mlir target)
  target_link_libraries(${target} PUBLIC nnc-mlir)
  target_precompile_headers(${target} REUSE_FROM nnc-pch)
  add_dependencies(${target} nnc-generated)
endfunction()

# A library of every source under the current folder, linked to the remaining arguments.
function(nnc_add_library target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} STATIC ${sources})
  nnc_use_mlir(${target})
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()
