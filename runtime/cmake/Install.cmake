# Installs the runtime, and the files by which CMake and pkg-config find it. No installed file
# names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nnc)
install(TARGETS nnc-runtime EXPORT nncTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT nncTargets NAMESPACE nnc:: DESTINATION ${package_folder})
install(DIRECTORY include/nnc TYPE INCLUDE)
install(FILES js/nnc.js DESTINATION ${CMAKE_INSTALL_DATADIR}/nnc OPTIONAL)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/package)
configure_package_config_file(cmake/nncConfig.cmake.in ${generated}/nncConfig.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(${generated}/nncConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/nncConfig.cmake ${generated}/nncConfigVersion.cmake
              cmake/AddModel.cmake cmake/NameModel.cmake
        DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE prefix_from_pc)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE include_from_prefix)
set(link_flags "")
if(NOT BUILD_SHARED_LIBS)
  set(link_flags ${cxx_libraries} ${system_libraries})
  list(TRANSFORM link_flags REPLACE Threads::Threads -pthread)
  list(TRANSFORM link_flags PREPEND -l REGEX "^[^-]")
  list(JOIN link_flags " " link_flags)
endif()
configure_file(cmake/nnc.pc.in ${generated}/nnc.pc @ONLY)
install(FILES ${generated}/nnc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES ../LICENSE ../NOTICE DESTINATION ${NNC_INSTALL_DOCDIR} OPTIONAL)
# The licences of the libraries that NOTICE lists, where Debian has supplied those.
set(packages nlohmann-json3-dev)
if(NNC_BUILD_TOOLS)
  list(APPEND packages libcli11-dev libfast-float-dev libjpeg62-turbo-dev libpng-dev libstb-dev libwebp-dev
                       libutf8proc-dev libyaml-cpp-dev zlib1g-dev)
endif()
if(NNC_BUILD_COMPILER)
  list(APPEND packages libprotobuf-dev)
endif()
if(MINGW)
  list(APPEND packages gcc-mingw-w64-base mingw-w64-common)
endif()
if(NNC_BUILD_TOOLS AND DEFINED ENV{NNC_STATIC_DEPS})
  install(DIRECTORY $ENV{NNC_STATIC_DEPS}/share/licenses/ DESTINATION ${NNC_INSTALL_DOCDIR}/third-party OPTIONAL)
endif()
foreach(package ${packages})
  install(FILES /usr/share/doc/${package}/copyright RENAME ${package}
          DESTINATION ${NNC_INSTALL_DOCDIR}/third-party OPTIONAL)
endforeach()
