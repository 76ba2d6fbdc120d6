// Turns a step into a tile program.
#pragma once

#include "backends/cpu/code.h"

namespace plait::cpu {

/// The program for one of the step's candidate tilings.
Code lower(const plan::Step& step, const Tiling& tiling);

/// The program that is likely to be fastest. The step alone decides it.
Code lower(const plan::Step& step);

}  // namespace plait::cpu
