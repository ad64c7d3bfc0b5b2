include(EmbedScripts)
redislock_embed_scripts("${CMAKE_CURRENT_SOURCE_DIR}/redis/lua"
  "${CMAKE_CURRENT_BINARY_DIR}/embedded_scripts.inc" acquire adopt downgrade fence inspect readers release renew
  survey)

add_library(redislock
  api.cpp
  base/error.cpp
  base/fork.cpp
  base/quote.cpp
  base/random.cpp
  base/time.cpp
  c_api/c_api.cpp
  client_core.cpp
  net/connection.cpp
  net/credential_source.cpp
  net/event_loop.cpp
  net/greeting.cpp
  net/resolver.cpp
  net/resp.cpp
  net/socket.cpp
  platform/network.cpp
  platform/wake_signal.cpp
  redis/diagnosis.cpp
  redis/redis_store.cpp
  redis/scan.cpp
  redis/script_call.cpp
  redis/scripts.cpp
  redis/topology/cluster.cpp
  redis/topology/node.cpp
  redis/topology/one_address.cpp
  redis/topology/replica_wait.cpp
  redis/topology/sentinel.cpp
  redis/topology/server_info.cpp
  redis/topology/subscriber.cpp
  redis/waiting.cpp)
add_library(redislock::redislock ALIAS redislock)
redislock_configure_target(redislock)

set_target_properties(redislock PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(redislock
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(redislock PUBLIC Threads::Threads PRIVATE hiredis::hiredis fmt::fmt)
if(REDISLOCK_TLS)
  target_sources(redislock PRIVATE net/tls_openssl.cpp)
  target_link_libraries(redislock PRIVATE OpenSSL::SSL)
else()
  target_sources(redislock PRIVATE net/tls_disabled.cpp)
endif()

if(WIN32)
  target_sources(redislock PRIVATE platform/windows_network.cpp platform/windows_threads.cpp)
  # The macros of the Windows headers stay out of the other sources.
  set_source_files_properties(
    platform/network.cpp platform/windows_network.cpp platform/windows_threads.cpp
    net/tls_openssl.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # The public headers call std::min and std::max, which <windows.h> would turn into macros.
  target_compile_definitions(redislock PUBLIC NOMINMAX= PRIVATE WIN32_LEAN_AND_MEAN)
  target_link_libraries(redislock PRIVATE ws2_32)
  # In this libstdc++, the destructor of a std::stop_callback that is running on another thread can
  # miss its wake-up and wait for ever. The macro selects a semaphore that works.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_definitions(redislock PUBLIC _GLIBCXX_USE_POSIX_SEMAPHORE)
  endif()
else()
  target_sources(redislock PRIVATE platform/posix_network.cpp platform/posix_threads.cpp)
endif()

# Large units build several times faster, since every source parses the same headers. All use of
# threads, sockets, the clock and randomness is in the unit `system`, which tests/sim replaces.
get_target_property(sources redislock SOURCES)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP logic)
list(FILTER sources INCLUDE REGEX "^(platform/|base/(random|time)\\.cpp|net/event_loop\\.cpp)")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP system)
set_target_properties(redislock PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

if(BUILD_SHARED_LIBS)
  set_target_properties(redislock PROPERTIES
    DEFINE_SYMBOL REDISLOCK_BUILDING_SHARED
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    set(exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
    target_link_options(redislock PRIVATE "LINKER:--version-script=${exports}")
    set_target_properties(redislock PROPERTIES LINK_DEPENDS "${exports}")
  endif()
endif()
