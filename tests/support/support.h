// All that a test of arrays needs.
#pragma once

#include "plait/plait.h"
#include "support/data.h"
#include "support/devices.h"
#include "support/matchers.h"
