# The static library is preferred, because scripts run faster in it.
find_path(REDISLOCK_LUA_INCLUDE_DIR lua.hpp PATH_SUFFIXES lua5.1 lua-5.1 lua51 REQUIRED)
find_library(REDISLOCK_LUA_LIBRARY NAMES liblua5.1.a lua5.1 lua-5.1 lua51 REQUIRED)

add_library(sim_engine OBJECT)
redislock_configure_target(sim_engine)
set_target_properties(sim_engine PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
function(redislock_add_sim_unit unit)
  target_sources(sim_engine PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${unit})
endfunction()
redislock_add_sim_unit(servers cluster_deployment.cpp data_server.cpp deployment.cpp interpreter.cpp
  keyspace.cpp network.cpp protocol.cpp replication.cpp sentinel_deployment.cpp server.cpp)
redislock_add_sim_unit(clients plan.cpp process.cpp system.cpp thread.cpp)
redislock_add_sim_unit(runs faults.cpp scenario.cpp simulation.cpp upheavals.cpp
  ../chaos/checker.cpp)
target_include_directories(sim_engine SYSTEM PRIVATE "${REDISLOCK_LUA_INCLUDE_DIR}")
target_include_directories(sim_engine PUBLIC
  .. "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(sim_engine PUBLIC fmt::fmt)

# The library's own object files, except those for which system.cpp stands in.
function(redislock_link_simulator target)
  target_link_libraries(${target} PRIVATE
    sim_engine "$<FILTER:$<TARGET_OBJECTS:redislock>,EXCLUDE,unity_system>" hiredis::hiredis
    "${REDISLOCK_LUA_LIBRARY}" ${CMAKE_DL_LIBS} $<$<BOOL:${REDISLOCK_TLS}>:OpenSSL::SSL>)
  add_dependencies(${target} redislock)
endfunction()

add_executable(simulate main.cpp)
redislock_configure_target(simulate)
redislock_link_simulator(simulate)

# The server that loads it has no sanitizer's runtime.
add_library(sim_set_clock MODULE set_clock.cpp)
redislock_configure_target(sim_set_clock)
target_compile_options(sim_set_clock PRIVATE -fno-sanitize=all)
target_link_options(sim_set_clock PRIVATE -fno-sanitize=all)

add_executable(sim_tests differential_test.cpp simulation_test.cpp)
redislock_configure_target(sim_tests)
redislock_link_simulator(sim_tests)
set_target_properties(sim_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(sim_tests PRIVATE redislock_test_support GTest::gtest_main)
target_compile_definitions(sim_tests PRIVATE REDISLOCK_SET_CLOCK="$<TARGET_FILE:sim_set_clock>")
add_dependencies(sim_tests sim_set_clock)
gtest_discover_tests(sim_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 TEST_PREFIX sim.
  PROPERTIES TIMEOUT 300 LABELS sim)

function(redislock_add_sim_test name)
  add_test(NAME sim.${name} COMMAND ${ARGN})
  set_tests_properties(sim.${name} PROPERTIES TIMEOUT 300 LABELS sim)
endfunction()
redislock_add_sim_test(first_seeds simulate --seeds 2)
redislock_add_sim_test(repeats "${CMAKE_COMMAND}" -DSIMULATE=$<TARGET_FILE:simulate>
  "-DSEEDS=1$<SEMICOLON>3" -P "${CMAKE_CURRENT_SOURCE_DIR}/repeats.cmake")

# The kept seeds are slow without optimisation, so the `debug` preset leaves them to CI. The `asan`
# preset runs all but seed 16934, which takes two minutes under that sanitizer.
function(redislock_keep_seed name seed)
  redislock_add_sim_test(kept.${name} simulate --seed ${seed})
endfunction()

# Seeds that show a bug which the simulator found. `scripts/simulate --past-bugs` names them anew
# when a change to the library or the simulator has shifted what a seed does.
redislock_keep_seed(resets_turn_info_off 28801)
redislock_keep_seed(resets_turn_wait_off 13933)
redislock_keep_seed(adoption_leaves_record 35719)
redislock_keep_seed(pause_past_deadline 143)
redislock_keep_seed(note_outlasts_lost_periodic_run 2918)
redislock_keep_seed(stray_copy_restores_ticket 281149)
redislock_keep_seed(notice_leaves_record 4068)
redislock_keep_seed(first_count_believed 2448267)
redislock_keep_seed(unused_primary_is_new 1728)
redislock_keep_seed(minority_keeps_a_worker 269)
redislock_keep_seed(release_overtakes_request 201)
redislock_keep_seed(acquire_follows_release 10)
redislock_keep_seed(late_requests_repeat_success 11503)
redislock_keep_seed(late_grant_kept 804)
redislock_keep_seed(late_release_prolongs_success 5552)

# Further seeds that once failed. Later changes may have shifted what they do.
foreach(seed 2072 8992 16457 16934 38817 102182 130477 152492)
  redislock_keep_seed(seed_${seed} ${seed})
endforeach()
