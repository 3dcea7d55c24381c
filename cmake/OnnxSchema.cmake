# The library nnc-onnx-schema: the classes that protoc generates from ONNX's schema.

find_package(Protobuf REQUIRED)

# Debian's libonnx-dev is years behind the exporters, so the schema comes from the Python package.
execute_process(
  COMMAND ${NNC_PYTHON} -c "from importlib.util import find_spec; print(find_spec('onnx').submodule_search_locations[0])"
  OUTPUT_VARIABLE onnx_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(NNC_ONNX_SCHEMA onnx-ml.proto HINTS ${onnx_package} PATH_SUFFIXES onnx REQUIRED
          DOC "The folder of onnx-ml.proto, from ONNX 1.16 or later")

set(generated ${PROJECT_BINARY_DIR}/generated/onnx)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx-ml.pb.cc ${generated}/onnx-ml.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:${generated} -I${NNC_ONNX_SCHEMA} onnx-ml.proto
  DEPENDS ${NNC_ONNX_SCHEMA}/onnx-ml.proto)
add_library(nnc-onnx-schema STATIC ${generated}/onnx-ml.pb.cc)
target_include_directories(nnc-onnx-schema SYSTEM PUBLIC ${generated})
target_compile_options(nnc-onnx-schema PRIVATE -O1 -w)
target_link_libraries(nnc-onnx-schema PUBLIC protobuf::libprotobuf-lite)
