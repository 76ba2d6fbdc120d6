// Allocates and copies with mmap, and with the CUDA driver.
#include "interop/outside.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <new>

namespace plait::test {
namespace {

cuda::DevicePointer address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

}  // namespace

const cuda::Stream& callers_stream() {
  static const cuda::Stream kStream(cuda::driver_api(), 0);
  return kStream;
}

void put_bytes(Device device, void* to, const void* from, std::size_t bytes) {
  if (device == "cpu") return void(std::memcpy(to, from, bytes));
  const cuda::DriverApi& api = cuda::driver_api();
  cuda::Stream::Scope scope(callers_stream());
  api.check(api.copy_to_device(address_of(to), from, bytes, nullptr), "testing");
  api.check(api.synchronize_stream(nullptr), "testing");
}

void get_bytes(Device device, void* to, const void* from, std::size_t bytes) {
  if (device == "cpu") return void(std::memcpy(to, from, bytes));
  const cuda::DriverApi& api = cuda::driver_api();
  cuda::Stream::Scope scope(callers_stream());
  api.check(api.copy_to_host(to, address_of(from), bytes, nullptr), "testing");
  api.check(api.synchronize_stream(nullptr), "testing");
}

std::size_t Outside::page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

Outside::Outside(Device device, std::size_t bytes)
    : on_host_(device == "cpu"), size_((bytes + page_bytes() - 1) / page_bytes() * page_bytes()) {
  if (on_host_) {
    void* all =
        mmap(nullptr, size_ + 2 * page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED) throw std::bad_alloc();
    first_ = static_cast<std::byte*>(all) + page_bytes();
    mprotect(first_, size_, PROT_READ | PROT_WRITE);
    return;
  }
  cuda::Stream::Scope scope(callers_stream());
  cuda::DevicePointer address = 0;
  cuda::driver_api().check(cuda::driver_api().allocate(&address, size_), "testing");
  first_ = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

Outside::~Outside() {
  if (on_host_) {
    munmap(first_ - page_bytes(), size_ + 2 * page_bytes());
    return;
  }
  cuda::Stream::Scope scope(callers_stream());
  callers_stream().api.synchronize_context();
  callers_stream().api.free(address_of(first_));
}

void Outside::forbid_page(std::size_t page) const {
  if (on_host_) mprotect(first_ + page * page_bytes(), page_bytes(), PROT_NONE);
}

}  // namespace plait::test
