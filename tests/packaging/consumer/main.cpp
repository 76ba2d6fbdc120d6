// A small program that uses Plait, for the packaging tests and for timing the compiler.
#include <plait/plait.h>

#include <iostream>

namespace pl = plait;

int main() {
  pl::Array sides = pl::array({{3.f, 4.f}, {0.f, 4.f}, {9.f, 9.f}});
  sides.at(2) = pl::arange(2) * 3;
  const pl::Array lengths = pl::sqrt(pl::sum(sides * sides, 1));
  std::cout << lengths(0).item<float>() << ' ' << lengths(1).item<float>() << ' '
            << pl::min(lengths).item<float>() << '\n';
}
