if(NNC_BUILD_COMPILER)
  add_executable(nnc-layers-test nnc-layers-test.cpp)
  nnc_use_mlir(nnc-layers-test)
  # All of the library and none of the compiler, so a layer that calls a front end fails to link.
  target_link_libraries(nnc-layers-test PUBLIC "$<LINK_LIBRARY:WHOLE_ARCHIVE,nnc-layers>")
endif()
