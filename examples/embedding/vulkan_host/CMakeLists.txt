cmake_minimum_required(VERSION 3.25)
project(vulkan_host C CXX)

if(NOT TARGET nnc::runtime)
  find_package(nnc REQUIRED)
endif()
find_package(Vulkan REQUIRED)
find_program(GLSLANG_VALIDATOR glslangValidator REQUIRED)

add_custom_command(
  OUTPUT samples.comp.h
  COMMAND ${GLSLANG_VALIDATOR} --quiet -V --vn kSamplesCode -o samples.comp.h
          ${CMAKE_CURRENT_SOURCE_DIR}/samples.comp
  DEPENDS samples.comp
  VERBATIM)

add_executable(vulkan_host main.c gpu.c lend.c samples.comp.h)
target_include_directories(vulkan_host SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vulkan_host PRIVATE nnc::runtime Vulkan::Vulkan)
