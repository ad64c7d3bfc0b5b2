# Turns the ```cpp blocks of Markdown pages into source files in `folder`.
#
# A block with main() is a whole program and stands alone. All others share one file, each in its
# own namespace, and may rely on redislock.hpp and the chrono literals. Compiler messages point at
# the page.

function fail(message) {
  print message > "/dev/stderr"
  exit 1
}

/^ *```cpp *$/ {
  inside = 1
  blocks++
  blocks_in[FILENAME]++
  whole = definitions = sprintf("#line %d \"%s\"\n", FNR + 1, FILENAME)
  includes = ""
  next
}

inside && /^ *``` *$/ {
  inside = 0
  if (whole ~ /int main\(/) {
    printf "%s", whole > (folder "/program_" blocks ".cpp")
  } else {
    all_includes = all_includes includes
    all_definitions = all_definitions "namespace block_" blocks " {\n" definitions "}\n"
  }
}

inside {
  whole = whole $0 "\n"
  if ($0 ~ /^ *#include/) {
    includes = includes $0 "\n"
    definitions = definitions "\n"
  } else {
    definitions = definitions $0 "\n"
  }
}

END {
  if (inside) fail(FILENAME ": a cpp block is never closed")
  for (page = 1; page < ARGC; page++) {
    if (!blocks_in[ARGV[page]]) fail(ARGV[page] ": no cpp block found")
  }
  printf "#include <redislock/redislock.hpp>\n%susing namespace std::chrono_literals;\n%s",
    all_includes, all_definitions > (folder "/definitions.cpp")
  print "Compiling " blocks " blocks"
}
