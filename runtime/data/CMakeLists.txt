# Data files. Static libraries are preferred, so that nnc-run can be copied to a machine that has
# only a GPU driver.
find_package(ZLIB REQUIRED)
find_path(NNC_STB_INCLUDE stb_image.h PATH_SUFFIXES stb REQUIRED)
find_library(NNC_STB_LIBRARY NAMES libstb.a stb REQUIRED)
find_library(NNC_YAML_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nnc-data STATIC ${sources})
set_source_files_properties(Array.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(nnc-data PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(nnc-data SYSTEM PRIVATE ${NNC_STB_INCLUDE})
target_link_libraries(nnc-data PUBLIC nnc-runtime PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB
                               ${NNC_STB_LIBRARY} ${NNC_YAML_LIBRARY})
