# Nothing here knows of allcheck. To build with no CUDA toolkit, give -DCUDAToolkit_ROOT="$(allcheck mock --print-prefix)".
cmake_minimum_required(VERSION 3.20)
project(collectives CXX)

find_package(CUDAToolkit 12 REQUIRED)
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
find_package(GTest REQUIRED)

add_executable(collectives_test collectives_test.cpp)
target_compile_options(collectives_test PRIVATE -g -Wall -Wextra)
target_include_directories(collectives_test PRIVATE ${NCCL_INCLUDE_DIR})
target_link_libraries(collectives_test GTest::gtest_main ${NCCL_LIBRARY} CUDA::cudart CUDA::cuda_driver CUDA::nvml)

enable_testing()
include(GoogleTest)
gtest_discover_tests(collectives_test DISCOVERY_TIMEOUT 60)
