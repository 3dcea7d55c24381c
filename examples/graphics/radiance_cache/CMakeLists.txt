cmake_minimum_required(VERSION 3.25)
project(radiance_cache C CXX)

if(NOT TARGET nnc::runtime)
  find_package(nnc REQUIRED)
endif()
find_package(Vulkan REQUIRED)
find_program(GLSLANG_VALIDATOR glslangValidator REQUIRED)

add_custom_command(
  OUTPUT trace.comp.h
  COMMAND nnc::nnc ${CMAKE_CURRENT_SOURCE_DIR}/cache.yaml --function=infer --lang=glsl --name=cache --compact
          --binding=3 -o cache.glsl
  COMMAND ${GLSLANG_VALIDATOR} --quiet -V -I. --vn kTraceCode -o trace.comp.h ${CMAKE_CURRENT_SOURCE_DIR}/trace.comp
  DEPENDS cache.yaml trace.comp nnc::nnc
  VERBATIM)

set(host ${CMAKE_CURRENT_SOURCE_DIR}/../../embedding/vulkan_host)
add_executable(radiance_cache main.c ${host}/gpu.c ${host}/lend.c trace.comp.h)
target_include_directories(radiance_cache PRIVATE ${host})
target_include_directories(radiance_cache SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(radiance_cache PRIVATE nnc::runtime Vulkan::Vulkan)
