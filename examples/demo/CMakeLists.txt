add_executable(redislock_demo main.cpp)
redislock_configure_target(redislock_demo)
target_link_libraries(redislock_demo PRIVATE redislock::redislock fmt::fmt)

if(BUILD_TESTING)
  add_test(NAME Demo.SellsExactlyTheStock
    COMMAND "${PROJECT_SOURCE_DIR}/scripts/demo" $<TARGET_FILE:redislock_demo>)
  set_tests_properties(Demo.SellsExactlyTheStock PROPERTIES TIMEOUT 120 LABELS examples)
endif()
