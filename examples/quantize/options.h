// The command line.
#pragma once

#include <optional>
#include <string>

struct Options {
  std::optional<std::string> input;
  std::string output = "quantized.png";
  int colours = 16;
  int steps = 20;
  std::optional<std::string> device;
};

/// Returns nothing after printing the help. Throws std::invalid_argument for a bad argument.
std::optional<Options> parse_options(int argc, char** argv);
