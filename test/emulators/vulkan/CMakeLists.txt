# A Vulkan layer, and beside it the manifest through which the loader finds it.
add_library(nnc-simulated-gpu MODULE Layer.cpp)
target_include_directories(nnc-simulated-gpu SYSTEM PRIVATE ${NNC_VULKAN_INCLUDE})
target_compile_definitions(nnc-simulated-gpu PRIVATE
  NNC_REWRITE="'${NNC_PYTHON}' -I -S '${CMAKE_CURRENT_SOURCE_DIR}/Inputs/rewrite.py' '${NNC_DEPS}/bin'")
set_target_properties(nnc-simulated-gpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/layer)
configure_file(layer.json layer/layer.json COPYONLY)
