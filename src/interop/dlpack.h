// Devices as DLPack names them.
#pragma once

#include "interop/dlpack_abi.h"
#include "plait/device.h"

namespace plait::dlpack {

/// Every device has one, even those that cannot export.
Place place_of(Device device);

/// Whether it is host or CUDA memory.
bool can_share(Place place);

/// The device that reads memory there. Throws ValueError, in the name of `function`, if none does.
Device device_at(const char* function, Place place);

}  // namespace plait::dlpack
