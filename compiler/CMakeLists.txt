find_package(yaml-cpp REQUIRED)

nnc_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Compiler)

nnc_add_library(nnc-compiler nnc-layers nnc-targets yaml-cpp)

# The compiler carries the text that every NAME.h has in common.
file(READ linkable/include/tables.h tables)
file(READ linkable/include/native.h native)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             linkable/include/tables.h linkable/include/native.h)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/compiler/linkable/Headers.inc @ONLY CONTENT [[
constexpr StringLiteral kTablesHeader = R"text(@tables@)text";
constexpr StringLiteral kNativeHeader = R"text(@native@)text";
]])
