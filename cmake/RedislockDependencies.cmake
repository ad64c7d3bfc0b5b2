# The libraries that redislock links. A target that a parent project already has is used as it is,
# so that one program never holds two copies of a library.
find_package(Threads REQUIRED)

if(NOT TARGET fmt::fmt)
  find_package(fmt CONFIG REQUIRED)
endif()

if(REDISLOCK_TLS AND NOT TARGET OpenSSL::SSL)
  find_package(OpenSSL 1.1.1 REQUIRED)
endif()

if(NOT TARGET hiredis::hiredis)
  find_package(hiredis MODULE REQUIRED)
endif()

# hiredis's source tree offers <hiredis.h> alone. Without this link, <hiredis/hiredis.h> would be
# missing, or be the system's copy, whose structures differ from those of the linked library.
get_target_property(hiredis_is_imported hiredis::hiredis IMPORTED)
get_target_property(hiredis_sources hiredis::hiredis SOURCE_DIR)
if(NOT hiredis_is_imported AND EXISTS "${hiredis_sources}/hiredis.h")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/parent")
  file(CREATE_LINK "${hiredis_sources}" "${PROJECT_BINARY_DIR}/parent/hiredis" SYMBOLIC)
  include_directories(SYSTEM "${PROJECT_BINARY_DIR}/parent")
endif()
