# Warps.c becomes a part of each emulated kernel, so the compiler carries it as LLVM bitcode.

find_program(NNC_CLANG clang HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
set(bitcode ${PROJECT_BINARY_DIR}/generated/targets/emulated/Warps.bc)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/targets/emulated)

add_custom_command(
  OUTPUT ${bitcode}.inc
  COMMAND ${NNC_CLANG} --target=x86_64-unknown-linux-gnu -mavx2 -mfma -mf16c -O1 -Wall -Wextra
          -Wno-missing-field-initializers -ffreestanding -fPIE -fvisibility=hidden
          -fno-strict-aliasing -fno-jump-tables -fno-asynchronous-unwind-tables
          -I${PROJECT_SOURCE_DIR} -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/Warps.c -o ${bitcode}
  COMMAND od -An -v -tx1 ${bitcode} | sed "s/ \\(..\\)/0x\\1,/g" > ${bitcode}.inc
  DEPENDS Warps.c Warps.h
  VERBATIM)
add_custom_target(generate_warps DEPENDS ${bitcode}.inc)
add_dependencies(nnc-generated generate_warps)
