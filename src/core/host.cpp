// Asks the system how much memory it has, and gives some back.
#include "core/host.h"

#include <sys/sysinfo.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <new>

namespace plait {

#ifdef __EMSCRIPTEN__
bool host_could_hold(std::size_t /*bytes*/) { return true; }  // A page's malloc fails in time.
#else
bool host_could_hold(std::size_t bytes) {
  constexpr std::size_t kAlwaysFits = std::size_t{64} << 20;  // Spares small reads a system call.
  struct sysinfo system {};
  if (bytes <= kAlwaysFits || sysinfo(&system) != 0) return true;
  return bytes / system.mem_unit <= system.totalram + system.totalswap;
}
#endif

std::unique_ptr<std::uint8_t[]> allocate_on_host(std::size_t bytes) {
  if (!host_could_hold(bytes)) throw std::bad_alloc();
  return std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
}

void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace plait
