# The library and the portable contract tests, for a target that has no packages of the
# dependencies. scripts/test-platforms configures this, and provides their sources in SOURCES.
cmake_minimum_required(VERSION 3.22)
project(redislock_platforms LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)

# The library needs only hiredis's reader.
add_library(hiredis_reader STATIC
  "${SOURCES}/hiredis/alloc.c" "${SOURCES}/hiredis/read.c" "${SOURCES}/hiredis/sds.c")
target_include_directories(hiredis_reader SYSTEM PUBLIC "${SOURCES}")
set_target_properties(hiredis_reader PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(hiredis::hiredis ALIAS hiredis_reader)

# fmt 9 checks its own format strings in a way that new releases of clang refuse.
add_library(fmt::fmt INTERFACE IMPORTED)
target_include_directories(fmt::fmt INTERFACE "${SOURCES}")
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY FMT_CONSTEVAL=)

add_library(gtest OBJECT "${SOURCES}/googletest/src/gtest-all.cc")
target_include_directories(gtest SYSTEM PUBLIC "${SOURCES}/googletest/include"
  PRIVATE "${SOURCES}/googletest")
add_library(GTest::gtest ALIAS gtest)

set(REDISLOCK_TLS OFF)
set(REDISLOCK_WERROR ON)
set(REDISLOCK_PORTABLE_TESTS ON)
add_subdirectory(../.. redislock)
add_subdirectory(../contract contract)

if(WIN32)
  add_library(windows_plugin MODULE windows_plugin.cpp)
  set_target_properties(windows_plugin PROPERTIES PREFIX "")
  target_link_libraries(windows_plugin PRIVATE redislock::redislock)
  add_executable(windows_host windows_host.cpp)
  add_executable(windows_thread_exit windows_thread_exit.cpp)
  target_link_libraries(windows_thread_exit PRIVATE redislock::redislock)
endif()
