// The limits of the host's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace plait {

/// False for more than the host's memory and swap together. A system that overcommits grants such
/// a request, and then kills the process that fills it.
bool host_could_hold(std::size_t bytes);

/// Uninitialised room for a transfer. Throws std::bad_alloc if the host cannot hold it.
std::unique_ptr<std::uint8_t[]> allocate_on_host(std::size_t bytes);

/// Returns the free pages of the heap to the system, where malloc would keep them. It takes time in
/// proportion to the process's free blocks.
void trim_heap();

}  // namespace plait
