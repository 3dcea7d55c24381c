nnc_add_program(nnc-run)
target_include_directories(nnc-run-cli SYSTEM PRIVATE ${NNC_ZLIB_INCLUDE})
target_link_libraries(nnc-run-cli PUBLIC nnc-core
                      PRIVATE nlohmann_json::nlohmann_json ${NNC_YAML_LIBRARY} ${NNC_ZLIB_LIBRARY})
if(WIN32)
  target_compile_definitions(nnc-run-cli PRIVATE YAML_CPP_STATIC_DEFINE)
endif()

# These touch every element, so they are optimised in any build.
set_source_files_properties(Outcome.cpp Overflow.cpp training/Order.cpp training/ParallelSteps.cpp
                            training/State.cpp Validation.cpp PROPERTIES COMPILE_OPTIONS -O2)

if(NNC_INSTALL)
  install(TARGETS nnc-run)
endif()
