// Parses the command line.
#include "options.h"

#include <charconv>
#include <cstdio>
#include <stdexcept>

namespace {

constexpr int kMaxColours = 256;
constexpr int kMaxSteps = 10000;

constexpr const char* kHelp = R"(usage: quantize [PICTURE] [OPTIONS]
Reduces a PNG or JPEG picture to a few colours by k-means. Given none, it paints a sunset.

  -k, --colours N    how many colours, from 1 to 256 (16)
  -s, --steps N      how many steps of k-means, from 0 to 10000 (20)
  -o, --output FILE  the PNG file to write (quantized.png)
  -d, --device NAME  cpu, webgpu or cuda (the best that is found)
)";

[[noreturn]] void reject(const std::string& cause) {
  throw std::invalid_argument(cause + " (see --help)");
}

int parse_number(const std::string& option, const std::string& text, int least, int most) {
  int number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || number < least || number > most) {
    reject(option + " takes a whole number from " + std::to_string(least) + " to " +
           std::to_string(most) + ", not '" + text + "'");
  }
  return number;
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const auto value = [&]() -> std::string {
      if (++i == argc) reject(word + " needs a value");
      return argv[i];
    };
    if (word == "-h" || word == "--help") {
      std::fputs(kHelp, stdout);
      return std::nullopt;
    } else if (word == "-k" || word == "--colours" || word == "--colors") {
      options.colours = parse_number(word, value(), 1, kMaxColours);
    } else if (word == "-s" || word == "--steps") {
      options.steps = parse_number(word, value(), 0, kMaxSteps);
    } else if (word == "-o" || word == "--output") {
      options.output = value();
    } else if (word == "-d" || word == "--device") {
      options.device = value();
    } else if (word.starts_with('-')) {
      reject("unknown option " + word);
    } else if (options.input) {
      reject("one picture at a time; name the output with -o");
    } else {
      options.input = word;
    }
  }
  if (!options.output.ends_with(".png")) {
    reject("the output must end in .png, since a lossy format would not keep the colours");
  }
  return options;
}
