// Plait's public API, but for users' kernels (kernel.h) and shared memory (interop.h).
#pragma once

#include "plait/array.h"
#include "plait/control.h"
#include "plait/creation.h"
#include "plait/device.h"
#include "plait/dtype.h"
#include "plait/element.h"
#include "plait/elementwise.h"
#include "plait/errors.h"
#include "plait/index.h"
#include "plait/indexing.h"
#include "plait/io.h"
#include "plait/manipulation.h"
#include "plait/reduction.h"
#include "plait/scalar.h"
#include "plait/shape.h"
