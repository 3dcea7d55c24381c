# The target `wheel-files`: what tools/build-wheel adds to the Python package, in build/wheel/files.

find_package(Threads REQUIRED)
set(files ${PROJECT_BINARY_DIR}/wheel/files)

add_executable(wheel-nnc EXCLUDE_FROM_ALL tools/nnc/main.cpp cmake/Arc4Random.c)
target_link_libraries(wheel-nnc PRIVATE nnc-cli)
set_target_properties(wheel-nnc PROPERTIES NNC_HOLDS_LLVM ON)

add_executable(wheel-nnc-run EXCLUDE_FROM_ALL tools/nnc-run/main.cpp)
target_link_libraries(wheel-nnc-run PRIVATE nnc-run-cli)
set_target_properties(wheel-nnc-run PROPERTIES BUILD_RPATH $ORIGIN/..)

# The tests of nnc.torch load this one, so it is always built.
add_library(wheel-runtime SHARED $<TARGET_OBJECTS:nnc-core>)
target_link_libraries(wheel-runtime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(wheel-runtime PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/runtime/cmake/Exports.map)
set_target_properties(wheel-runtime PROPERTIES OUTPUT_NAME nnc-runtime BUILD_RPATH $ORIGIN LIBRARY_OUTPUT_DIRECTORY ${files})

foreach(target wheel-nnc wheel-nnc-run wheel-runtime)
  target_link_options(${target} PRIVATE -s LINKER:--gc-sections,--as-needed)
endforeach()

set(copy ${CMAKE_COMMAND} -E copy_if_different)
add_custom_target(wheel-files
  COMMAND ${CMAKE_COMMAND} -E make_directory ${files}/bin
  COMMAND ${copy} $<TARGET_FILE:wheel-nnc> ${files}/bin/nnc
  COMMAND ${copy} $<TARGET_FILE:wheel-nnc-run> ${files}/bin/nnc-run
  COMMAND ${copy} ${NNC_DEPS}/lib/libwgpu_native.so ${files})
add_dependencies(wheel-files wheel-nnc wheel-nnc-run wheel-runtime)
