# The commands of nnc-run.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(nnc-commands STATIC ${sources})
set_source_files_properties(Outcome.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(nnc-commands PUBLIC nnc-data PRIVATE nlohmann_json::nlohmann_json)
