# Installs what the compiler needs beside the runtime, and the manual, and describes the .deb.

if(NNC_BUILD_COMPILER)
  # Debian's SPIRV-Tools is too old, so nnc has its own copy, where no other program finds it.
  set(private_folder ${CMAKE_INSTALL_LIBDIR}/nnc)
  cmake_path(GET SPIRV_TOOLS_LIBRARY PARENT_PATH spirv_folder)
  if(SPIRV_TOOLS_LIBRARY MATCHES "\\.so$" AND NOT spirv_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    install(FILES ${SPIRV_TOOLS_LIBRARY} DESTINATION ${private_folder})
  endif()
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
             OUTPUT_VARIABLE lib_from_bin)
  set_target_properties(nnc PROPERTIES INSTALL_RPATH "$ORIGIN/${lib_from_bin}/nnc;${LLVM_LIBRARY_DIR}")
  install(TARGETS nnc)
  # dpkg-shlibdeps misses this, which it finds through a link of another package's.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm${LLVM_VERSION_MAJOR})
endif()

install(FILES docs/model.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/nnc)
install(FILES README.md CHANGELOG.md DESTINATION ${NNC_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${NNC_INSTALL_DOCDIR} PATTERN __pycache__ EXCLUDE)
install(FILES NOTICE DESTINATION ${NNC_INSTALL_DOCDIR} RENAME copyright)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The nnc authors")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ahead-of-time compiler for small neural networks")
  set(CPACK_PACKAGE_DESCRIPTION "\
nnc turns a YAML model into fused training kernels for CUDA, Vulkan, OpenCL,
WebGPU, Metal or the CPU. This package has the compiler, nnc-run, and the
runtime library with its headers.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # No program links these, which the runtime loads when it needs them.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, ocl-icd-libopencl1")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, pkgconf")
  include(CPack)
endif()
