nnc_add_program(nnc)
add_executable(nnc::nnc ALIAS nnc)
nnc_use_mlir(nnc-cli)
target_link_libraries(nnc-cli PUBLIC nnc-compiler PRIVATE nlohmann_json::nlohmann_json)
