file(GLOB sources CONFIGURE_DEPENDS *.cpp)
redislock_add_test(redislock_fault_tests ${sources})
target_link_libraries(redislock_fault_tests PRIVATE ${CMAKE_DL_LIBS})
