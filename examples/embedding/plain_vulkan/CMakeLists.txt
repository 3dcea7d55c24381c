cmake_minimum_required(VERSION 3.25)
project(plain_vulkan C)

if(NOT COMMAND nnc_add_model)
  find_package(nnc REQUIRED)
endif()
find_package(Vulkan REQUIRED)

add_executable(plain_vulkan main.c player.c)
nnc_add_model(plain_vulkan ../../logistic_regression.yaml TARGETS vulkan ENTRIES fit infer)
# The sources include the bundle's own header, so that they also build without CMake.
target_include_directories(plain_vulkan PRIVATE
                           ${CMAKE_CURRENT_BINARY_DIR}/plain_vulkan-models/logistic_regression_vulkan)
target_link_libraries(plain_vulkan PRIVATE Vulkan::Vulkan)
