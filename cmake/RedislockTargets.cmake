# The compiler settings that every target of this project shares.
function(redislock_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic $<$<BOOL:${REDISLOCK_WERROR}>:-Werror>)
endfunction()
