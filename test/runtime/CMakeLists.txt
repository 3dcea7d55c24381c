find_package(Threads REQUIRED)
add_executable(nnc-api-test api.c)
target_link_libraries(nnc-api-test PRIVATE nnc-runtime Threads::Threads)
