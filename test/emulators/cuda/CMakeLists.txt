# Warps.c becomes a part of each emulated kernel. The compiler carries it as assembly, so that it is
# optimized though the kernel is not. Its labels get a prefix, to differ from the kernel's.

find_program(NNC_CLANG clang HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
set(assembly ${PROJECT_BINARY_DIR}/generated/test/emulators/cuda/Warps.s)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/test/emulators/cuda)

add_custom_command(
  OUTPUT ${assembly}.inc
  COMMAND ${NNC_CLANG} --target=x86_64-unknown-linux-gnu -mavx2 -mfma -mf16c -O2 -Wall -Wextra
          -Wno-missing-field-initializers -ffreestanding -fPIE -fvisibility=hidden
          -fno-strict-aliasing -fno-jump-tables -fno-asynchronous-unwind-tables -fno-addrsig
          -fno-verbose-asm -fstack-size-section -I${PROJECT_SOURCE_DIR}
          -S ${CMAKE_CURRENT_SOURCE_DIR}/Warps.c -o ${assembly}
  COMMAND sed -e "s/\\.L/.Lwarps_/g" -e "1i R\"asm(" -e "$a )asm\"" ${assembly} > ${assembly}.inc
  DEPENDS Warps.c Warps.h
  VERBATIM)
add_custom_target(generate_warps DEPENDS ${assembly}.inc)

nnc_add_library(nnc-cuda-emulator nnc-targets)
add_dependencies(nnc-cuda-emulator generate_warps)
