# The lock's logic, with no socket and no server.
redislock_add_test(unit_tests
  acquisition_test.cpp
  hold_test.cpp
  quorum_test.cpp
  replica_count_test.cpp reply_parser_test.cpp
  shares_test.cpp
  survey_order_test.cpp
  ticket_test.cpp
  time_slice_test.cpp
  url_test.cpp)
target_include_directories(unit_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
