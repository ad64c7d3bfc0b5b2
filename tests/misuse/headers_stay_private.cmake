# SOURCE includes redislock.hpp, and must see no header of hiredis, OpenSSL, Asio or the socket API.
execute_process(COMMAND ${COMPILE} -M "${SOURCE}"
  OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
if(NOT headers MATCHES "redislock/redislock\\.hpp")
  message(FATAL_ERROR "The compiler did not list redislock.hpp:\n${headers}")
endif()

string(REGEX MATCHALL
  "[^ ]*/((hiredis|openssl|netinet|arpa)/[^ /]+|asio\\.hpp|netdb\\.h|sys/(socket|un|epoll)\\.h)"
  leaked "${headers}")
if(leaked)
  message(FATAL_ERROR "redislock.hpp pulls in ${leaked}")
endif()
