#include "example.hpp"

#include <cstdlib>

void expect(bool is_true, const std::string& claim) {
  std::cout << (is_true ? "ok: " : "FAILED: ") + claim + "\n" << std::flush;
  if (!is_true) std::_Exit(EXIT_FAILURE);
}

void in_parallel(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> workers;
  workers.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) workers.push_back(std::async(std::launch::async, work, i));
  for (auto& worker : workers) worker.get();
}

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " redis://host:port\n";
    return 2;
  }
  try {
    run_example(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
