find_package(yaml-cpp REQUIRED)
include(../cmake/OnnxSchema.cmake)

nnc_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Compiler)

nnc_add_library(nnc-compiler nnc-layers nnc-targets nnc-onnx-schema yaml-cpp)

# The compiler carries the text that every NAME.h has in common.
foreach(part tables sizes weights native)
  file(READ linkable/include/${part}.h ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS linkable/include/${part}.h)
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/compiler/linkable/Headers.inc @ONLY CONTENT [[
constexpr StringLiteral kTablesHeader = R"text(@tables@
@sizes@
@weights@)text";
constexpr StringLiteral kNativeHeader = R"text(@native@)text";
]])
