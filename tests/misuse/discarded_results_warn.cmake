# Compiles SOURCE with KEEP defined as nothing, and expects a warning on every line that uses it.
set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMPILE} -fsyntax-only -DKEEP= "${SOURCE}"
  ERROR_VARIABLE diagnostics RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "${SOURCE} does not compile:\n${diagnostics}")
endif()

file(STRINGS "${SOURCE}" discards REGEX "^  { KEEP ")
string(REGEX MATCHALL "discarded\\.cpp:[0-9]+:[0-9]+: warning: ignoring" warnings "${diagnostics}")
list(LENGTH discards expected)
list(LENGTH warnings actual)
if(expected EQUAL 0 OR NOT actual EQUAL expected)
  message(FATAL_ERROR "${expected} discarded results gave ${actual} warnings:\n${diagnostics}")
endif()
