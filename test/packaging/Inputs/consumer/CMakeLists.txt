# A project in C alone that takes nnc from an installation or, given REPOSITORY, by FetchContent.
cmake_minimum_required(VERSION 3.25)
project(consumer C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(nnc GIT_REPOSITORY ${REPOSITORY} GIT_TAG main SOURCE_SUBDIR ${SUBDIR})
  FetchContent_MakeAvailable(nnc)
else()
  find_package(nnc 0.1 REQUIRED)
endif()

add_executable(consumer main.c)
nnc_add_model(consumer "the model.yaml" TARGETS cpu NAME model ENTRIES infer DEFINES offset=100 VARIANT baseline)
target_link_libraries(consumer PRIVATE nnc::runtime)
