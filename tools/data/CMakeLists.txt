# Files of data and of weights. Static libraries are preferred, so that nnc-run can be copied to a
# machine that has only a GPU driver.
find_path(NNC_FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)
find_path(NNC_JPEG_INCLUDE jpeglib.h REQUIRED)
find_path(NNC_PNG_INCLUDE png.h REQUIRED)
find_path(NNC_STB_INCLUDE stb_image.h PATH_SUFFIXES stb REQUIRED)
find_path(NNC_UTF8PROC_INCLUDE utf8proc.h REQUIRED)
find_path(NNC_WEBP_INCLUDE webp/demux.h REQUIRED)
find_path(NNC_ZLIB_INCLUDE zlib.h REQUIRED)
find_library(NNC_JPEG_LIBRARY NAMES libjpeg.a jpeg REQUIRED)
find_library(NNC_PNG_LIBRARY NAMES libpng.a png REQUIRED)
find_library(NNC_UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)
find_library(NNC_WEBP_LIBRARY NAMES libwebp.a webp REQUIRED)
find_library(NNC_WEBP_DEMUX_LIBRARY NAMES libwebpdemux.a webpdemux REQUIRED)
find_library(NNC_YAML_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)
find_library(NNC_ZLIB_LIBRARY NAMES libz.a z REQUIRED)

# tools/setup puts a static OpenEXR there. Its targets would bring in a shared zlib, so only their files are linked.
list(APPEND CMAKE_PREFIX_PATH $ENV{NNC_STATIC_DEPS})
find_package(OpenEXR 3 CONFIG REQUIRED)
add_library(nnc-openexr INTERFACE)
target_include_directories(nnc-openexr SYSTEM INTERFACE $<TARGET_PROPERTY:OpenEXR::OpenEXR,INTERFACE_INCLUDE_DIRECTORIES>)
foreach(part OpenEXR::OpenEXR OpenEXR::OpenEXRCore OpenEXR::IlmThread OpenEXR::Iex Imath::Imath)
  target_link_libraries(nnc-openexr INTERFACE $<TARGET_LINKER_FILE:${part}>)
endforeach()
target_link_libraries(nnc-openexr INTERFACE ${NNC_ZLIB_LIBRARY})

# stb's headers hold its code too. Its assertions are about the file, and would end the program at a damaged one.
file(CONFIGURE OUTPUT stb.c CONTENT "#include <stb_image.h>\n#include <stb_image_write.h>\n")
add_library(nnc-stb STATIC ${CMAKE_CURRENT_BINARY_DIR}/stb.c)
target_include_directories(nnc-stb SYSTEM PUBLIC ${NNC_STB_INCLUDE})
target_compile_definitions(nnc-stb PRIVATE STB_IMAGE_IMPLEMENTATION STB_IMAGE_WRITE_IMPLEMENTATION NDEBUG
                                           STBI_ONLY_BMP STBI_ONLY_GIF STBI_ONLY_HDR STBI_ONLY_PNM)
target_compile_options(nnc-stb PRIVATE -O2 -w)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nnc-data STATIC ${sources})

# It takes types from the runtime's headers, and none of its code.
get_filename_component(root ../.. ABSOLUTE)
target_include_directories(nnc-data PUBLIC ${root} $<TARGET_PROPERTY:nnc-core,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(nnc-data SYSTEM PRIVATE ${NNC_FAST_FLOAT_INCLUDE} ${NNC_JPEG_INCLUDE} ${NNC_PNG_INCLUDE}
                                                   ${NNC_UTF8PROC_INCLUDE} ${NNC_WEBP_INCLUDE} ${NNC_ZLIB_INCLUDE})
target_link_libraries(nnc-data PUBLIC nnc-system)
target_link_libraries(nnc-data PRIVATE nlohmann_json::nlohmann_json Threads::Threads nnc-openexr nnc-stb
                                       ${NNC_JPEG_LIBRARY} ${NNC_PNG_LIBRARY} ${NNC_WEBP_DEMUX_LIBRARY} ${NNC_WEBP_LIBRARY}
                                       ${NNC_UTF8PROC_LIBRARY} ${NNC_YAML_LIBRARY} ${NNC_ZLIB_LIBRARY})

if(WIN32)
  target_compile_definitions(nnc-data PRIVATE UTF8PROC_STATIC YAML_CPP_STATIC_DEFINE)
endif()

# These touch every element, so they are optimised in any build.
set_source_files_properties(Array.cpp Cell.cpp Csv.cpp CsvRows.cpp Elements.cpp Image.cpp Number.cpp Picture.cpp
                            Results.cpp Rows.cpp Sheet.cpp Text.cpp Wav.cpp PROPERTIES COMPILE_OPTIONS -O2)
