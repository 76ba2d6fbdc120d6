// For check_npy.py: loads each file, prints what it holds or the error, and saves it again.
#include <plait/plait.h>

#include <iostream>
#include <string>

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string path = argv[i];
    try {
      const plait::Array x = plait::load(path, {.device = "cpu"});
      plait::save(path + ".copy.npy", x);
      std::cout << x.dtype() << ' ' << x.shape() << ' ' << plait::sum(x > 0).item<long>() << '\n';
    } catch (const plait::Error& error) {
      std::cout << error.what() << '\n';
    }
  }
}
