# A user's project. It asks for no C++ standard and no other library: the target must bring them.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(REDISLOCK_GIT_URL)
  include(CTest) # this project's tests must not switch on the library's
  include(FetchContent)
  FetchContent_Declare(redislock GIT_REPOSITORY "${REDISLOCK_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(redislock)

  get_directory_property(folders DIRECTORY "${redislock_SOURCE_DIR}" SUBDIRECTORIES)
  if(NOT folders STREQUAL "${redislock_SOURCE_DIR}/src" OR CMAKE_BUILD_TYPE)
    message(FATAL_ERROR "redislock added ${folders} with build type '${CMAKE_BUILD_TYPE}'")
  endif()
else()
  find_package(redislock 1 CONFIG REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE redislock::redislock)
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
