cmake_minimum_required(VERSION 3.25)
project(plain_cpu C)

if(NOT COMMAND nnc_add_model)
  find_package(nnc REQUIRED)
endif()

add_executable(plain_cpu main.c)
nnc_add_model(plain_cpu ../../logistic_regression.yaml TARGETS cpu ENTRIES fit infer)
# The sources include the bundle's own header, so that they also build without CMake.
target_include_directories(plain_cpu PRIVATE
                           ${CMAKE_CURRENT_BINARY_DIR}/plain_cpu-models/logistic_regression_cpu)
