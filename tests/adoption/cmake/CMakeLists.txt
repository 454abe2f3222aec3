cmake_minimum_required(VERSION 3.19)
project(train CXX)

find_package(weft 0.1 REQUIRED)
add_executable(train train.cpp)
target_link_libraries(train PRIVATE weft::weft)
