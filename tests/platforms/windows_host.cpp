// Ends a DLL that has a static registry and a hold, first by FreeLibrary() and then by exit.
// Neither may hang, and the first must release the lock.
#include <windows.h>

#include <cstdlib>

#include "windows_require.hpp"

namespace {

constexpr const char* plugin_name = "windows_plugin.dll";

HMODULE load_and_hold() {
  HMODULE plugin = LoadLibraryA(plugin_name);
  require(plugin != nullptr, "the plugin loads");
  const auto hold_for_good = reinterpret_cast<bool (*)(const char*, const char*)>(
      reinterpret_cast<void (*)()>(GetProcAddress(plugin, "hold_for_good")));
  require(hold_for_good(std::getenv("REDISLOCK_TEST_URL"), "k"), "the plugin gets the lock");
  return plugin;
}

}  // namespace

int main() {
  FreeLibrary(load_and_hold());
  require(GetModuleHandleA(plugin_name) == nullptr, "the plugin is unloaded");
  load_and_hold();
}
