find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
include_directories(SYSTEM "${ASIO_INCLUDE_DIR}")

add_subdirectory(demo)

set(examples
  async coroutine fencing guard hand_over leader metrics nightly_job readers semaphore several_names
  shutdown unit_test)

# Never built. It stands for the examples in compile_commands.json, so that clang-tidy reads them as
# one unit, and needs no precompiled header.
list(TRANSFORM examples APPEND .cpp OUTPUT_VARIABLE sources)
add_library(examples_as_one OBJECT EXCLUDE_FROM_ALL example.cpp ${sources})
redislock_configure_target(examples_as_one)
target_link_libraries(examples_as_one PRIVATE redislock::redislock)
set_target_properties(examples_as_one PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 UNITY_BUILD_UNIQUE_ID run_example)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF) # or the header is compiled with -fPIC and used with -fPIE

# The examples share main() and one precompiled header.
add_library(example_main OBJECT example.cpp)
redislock_configure_target(example_main)
target_link_libraries(example_main PUBLIC redislock::redislock)
target_precompile_headers(example_main PRIVATE example.hpp)

foreach(name IN LISTS examples)
  add_executable(example_${name} ${name}.cpp)
  redislock_configure_target(example_${name})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE example_main)
  target_precompile_headers(example_${name} REUSE_FROM example_main)
  if(BUILD_TESTING)
    add_test(NAME Example.${name} COMMAND with_server $<TARGET_FILE:example_${name}>)
    set_tests_properties(Example.${name} PROPERTIES TIMEOUT 120 LABELS examples)
  endif()
endforeach()
