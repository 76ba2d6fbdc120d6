// Kernels and element-wise functions written as C++ lambdas, with all that plait.h has.
//
// Plait runs a lambda once over symbolic values, which records what it does, and builds that for
// the device. Host values that it reads meanwhile become constants.
#pragma once

#include "plait/kernel/arrays.h"
#include "plait/kernel/atomics.h"
#include "plait/kernel/collectives.h"
#include "plait/kernel/flow.h"
#include "plait/kernel/function.h"
#include "plait/kernel/fused.h"
#include "plait/kernel/launch.h"
#include "plait/kernel/maths.h"
#include "plait/kernel/threads.h"
#include "plait/kernel/value.h"
#include "plait/kernel/vec.h"
#include "plait/plait.h"
