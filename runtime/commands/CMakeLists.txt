# The commands of nnc-run.
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp training/*.cpp)
add_library(nnc-commands STATIC ${sources})
set_source_files_properties(Outcome.cpp Overflow.cpp training/Order.cpp training/ParallelSteps.cpp
                            training/State.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(nnc-commands PUBLIC nnc-data PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB
                                                           ${CMAKE_DL_LIBS})
