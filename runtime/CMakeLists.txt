find_package(Threads REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(NNC_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS ${NNC_DEPS}/include REQUIRED)
find_path(NNC_OPENCL_INCLUDE CL/cl.h REQUIRED)
find_path(NNC_WGPU_INCLUDE wgpu.h HINTS ${NNC_DEPS}/include REQUIRED)

# The C API and its back ends.
file(GLOB core_sources CONFIGURE_DEPENDS core/*.cpp cpu/*.cpp cuda/*.cpp opencl/*.cpp
     vulkan/*.cpp webgpu/*.cpp)
if(APPLE)
  list(FILTER core_sources EXCLUDE REGEX "/cpu/(Device|ElfObject|ThreadPool)\\.cpp$")
endif()
add_library(nnc-runtime STATIC ${core_sources})
set_target_properties(nnc-runtime PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(nnc-runtime PRIVATE -O2)
target_include_directories(nnc-runtime PUBLIC include PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(nnc-runtime SYSTEM PRIVATE ${NNC_VULKAN_INCLUDE} ${NNC_OPENCL_INCLUDE}
                                                      ${NNC_WGPU_INCLUDE})
target_link_libraries(nnc-runtime PRIVATE nlohmann_json::nlohmann_json Threads::Threads
                                          ${CMAKE_DL_LIBS})
add_subdirectory(metal)

add_subdirectory(data)
add_subdirectory(commands)
