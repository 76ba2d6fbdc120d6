// Which accesses conflict, and how barriers and the ends of groups age a history.
#include "backends/check/races.h"

namespace plait::check {
namespace {

Effects of_this_group(History history) {
  return history.own() | history.others() | history.earlier_phases();
}

}  // namespace

Touch::Touch(const ir::Instruction& instruction, bool element_is_written) {
  if (instruction.kind == ir::Kind::load) {
    effects = kRead;
    conflicts = kWrite | kAtomicWrite;
    reads = true;
  } else if (instruction.kind == ir::Kind::store) {
    effects = kWrite;
    conflicts = kRead | kWrite | kAtomicRead | kAtomicWrite;
    reads = false;
  } else if (instruction.atomic == ir::AtomicOp::load) {
    effects = kAtomicRead;
    conflicts = kWrite | kFirstStore;
    reads = true;
  } else if (instruction.atomic == ir::AtomicOp::store) {
    effects = element_is_written ? kAtomicWrite : kAtomicWrite | kFirstStore;
    conflicts = kRead | kWrite;
    reads = false;
  } else {
    effects = kAtomicWrite;
    conflicts = kRead | kWrite | kFirstStore;
    reads = true;
  }
}

void Races::end_phase() {
  for (History* history : this_phase_) {
    if (history->earlier_phases() == 0) earlier_phases_.push_back(history);
    *history = {0, 0, 0, of_this_group(*history), history->earlier_groups()};
  }
  this_phase_.clear();
}

void Races::end_group(bool shared) {
  for (std::vector<History*>* touched : {&this_phase_, &earlier_phases_}) {
    for (History* history : *touched) {
      *history = {0, 0, 0, 0, shared ? 0 : of_this_group(*history) | history->earlier_groups()};
    }
    touched->clear();
  }
}

}  // namespace plait::check
