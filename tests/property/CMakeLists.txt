# Seeded random inputs, each checked against a simpler account of the same rule.
redislock_add_test(property_tests call_sequence_test.cpp duration_test.cpp key_names_test.cpp)
