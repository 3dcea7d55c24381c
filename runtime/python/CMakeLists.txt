# The library in the Python package's wheel. pip runs this; it is no part of nnc's own build.
cmake_minimum_required(VERSION 3.25)
project(nnc-python LANGUAGES NONE)

install(FILES ../../LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
install(DIRECTORY ../include DESTINATION nnc)
install(FILES ../js/nnc.js DESTINATION nnc)

# tools/build-wheel has built the library already, and the programs too.
if(NNC_WHEEL_FILES)
  install(DIRECTORY ${NNC_WHEEL_FILES}/ DESTINATION nnc USE_SOURCE_PERMISSIONS)
  install(FILES ../../NOTICE DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
  foreach(package libcli11-dev libfast-float-dev libjpeg62-turbo-dev libllvm22 libpng-dev libprotobuf-dev libstb-dev
                  libwebp-dev libutf8proc-dev libyaml-cpp-dev libzstd1 nlohmann-json3-dev zlib1g-dev)
    install(FILES /usr/share/doc/${package}/copyright RENAME ${package}
            DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party OPTIONAL)
  endforeach()
  install(DIRECTORY $ENV{NNC_STATIC_DEPS}/share/licenses/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party OPTIONAL)
  foreach(name nnc nnc-run)
    install(PROGRAMS command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${name})
  endforeach()
  return()
endif()

enable_language(C CXX)
set(BUILD_SHARED_LIBS ON)
set(NNC_BUILD_TOOLS OFF)
add_subdirectory(.. runtime EXCLUDE_FROM_ALL)

# pip builds from nothing each time, and most of that is parsing these.
foreach(header algorithm filesystem fstream functional map memory mutex optional set span sstream thread vector)
  target_precompile_headers(nnc-core PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
endforeach()

# A wheel holds no links, so this is one file, with the name that nnc/_library.py loads on every system.
set_target_properties(nnc-runtime PROPERTIES EXCLUDE_FROM_ALL OFF SUFFIX .so)
set_property(TARGET nnc-runtime PROPERTY VERSION)
set_property(TARGET nnc-runtime PROPERTY SOVERSION)
install(TARGETS nnc-runtime LIBRARY DESTINATION nnc)

# nnc/_library.py warns with this text.
get_property(missing GLOBAL PROPERTY NNC_MISSING_HEADERS)
if(missing)
  list(JOIN missing ", " missing)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/left_out.txt
       "pip built nnc without these back ends, for lack of their headers: ${missing}. Install the whole wheel, "
       "or those headers and then nnc again.\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/left_out.txt DESTINATION nnc)
endif()
