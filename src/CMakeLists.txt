add_library(redislock INTERFACE)
add_library(redislock::redislock ALIAS redislock)
