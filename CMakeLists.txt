cmake_minimum_required(VERSION 3.22)
project(redislock VERSION 1.0.0 DESCRIPTION "Distributed locks on Redis" LANGUAGES CXX)

option(REDISLOCK_TLS "Support rediss:// through OpenSSL" ON)
option(REDISLOCK_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(RedislockTargets)
include(RedislockDependencies)

add_subdirectory(src)

if(PROJECT_IS_TOP_LEVEL)
  include(CTest)
  foreach(part tests tools examples bench)
    if(EXISTS "${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt")
      add_subdirectory(${part})
    endif()
  endforeach()
endif()
