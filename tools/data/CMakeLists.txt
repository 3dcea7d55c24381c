# Files of data and of weights. Static libraries are preferred, so that nnc-run can be copied to a
# machine that has only a GPU driver.
find_package(Iconv REQUIRED)
find_path(NNC_JPEG_INCLUDE jpeglib.h REQUIRED)
find_path(NNC_PNG_INCLUDE png.h REQUIRED)
find_path(NNC_STB_INCLUDE stb_image.h PATH_SUFFIXES stb REQUIRED)
find_path(NNC_UTF8PROC_INCLUDE utf8proc.h REQUIRED)
find_path(NNC_ZLIB_INCLUDE zlib.h REQUIRED)
find_library(NNC_JPEG_LIBRARY NAMES libjpeg.a jpeg REQUIRED)
find_library(NNC_PNG_LIBRARY NAMES libpng.a png REQUIRED)
find_library(NNC_STB_LIBRARY NAMES libstb.a stb REQUIRED)
find_library(NNC_UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
find_library(NNC_YAML_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)
find_library(NNC_ZLIB_LIBRARY NAMES libz.a z REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nnc-data STATIC ${sources})

# It takes types from the runtime's headers, and none of its code.
get_filename_component(root ../.. ABSOLUTE)
target_include_directories(nnc-data PUBLIC ${root} $<TARGET_PROPERTY:nnc-core,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(nnc-data SYSTEM PRIVATE ${NNC_JPEG_INCLUDE} ${NNC_PNG_INCLUDE}
                                                   ${NNC_STB_INCLUDE} ${NNC_UTF8PROC_INCLUDE} ${NNC_ZLIB_INCLUDE})
target_link_libraries(nnc-data PRIVATE nlohmann_json::nlohmann_json Iconv::Iconv Threads::Threads
                                       ${NNC_JPEG_LIBRARY} ${NNC_PNG_LIBRARY} ${NNC_STB_LIBRARY}
                                       ${NNC_UTF8PROC_LIBRARY} ${NNC_YAML_LIBRARY} ${NNC_ZLIB_LIBRARY})

# These touch every element, so they are optimised in any build.
set_source_files_properties(Array.cpp Cell.cpp Csv.cpp CsvRows.cpp Elements.cpp Image.cpp
                            Picture.cpp Results.cpp Text.cpp PROPERTIES COMPILE_OPTIONS -O2)
