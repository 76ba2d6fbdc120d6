// Jumps, barriers and subgroup operations, in programs where threads part ways.
#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "ir/driver_fixture.h"
#include "ir/reference.h"

namespace plait::test {
namespace {

using ir::Builder;
using ir::Kind;
using ir::Space;
using ir::StorageId;
using ir::Value;
using Word = std::uint32_t;

constexpr Word kLanes = ir::kSubgroupSize;
constexpr Word kThreads = 3 * kLanes;
constexpr Word kGroups = 6;
constexpr Word kStoredKey = 77;
constexpr unsigned kPrograms = 16;

// The threads that agree on a condition. Those of `memory` all do, but no compiler can tell.
enum class Scope : std::uint8_t { group, memory, subgroup, thread };

enum class Action : std::uint8_t {
  count,
  shuffle,
  ballot,
  exchange,
  branch,
  loop,
  break_,
  continue_,
  return_,
};

struct Statement {
  Action action;
  Word salt;
  Scope scope = Scope::group;
  std::vector<Statement> body = {};
  std::vector<Statement> otherwise = {};
};
using Block = std::vector<Statement>;

// Writes only valid programs: whole subgroups get to each shuffle, and whole groups to each
// barrier.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Block block(Scope control, int depth) {
    Block statements;
    for (Word count = depth == 0 ? 6 : pick(5); statements.size() < count;) {
      if (auto next = statement(std::max(control, returned_), depth)) statements.push_back(*next);
    }
    return statements;
  }

 private:
  static constexpr int kMaxDepth = 3;

  Word pick(Word choices) { return static_cast<Word>(random_() % choices); }

  std::optional<Statement> statement(Scope control, int depth) {
    bool nests = depth < kMaxDepth && pick(2) == 0;
    auto action = nests ? (pick(3) == 0 ? Action::loop : Action::branch) : Action(pick(9));
    Statement next{action, pick(1 << 20), Scope(pick(7) / 2)};
    Scope inner = std::max(control, next.scope);
    switch (action) {
      case Action::count: return next;
      case Action::shuffle:
      case Action::ballot: return control < Scope::thread ? std::optional(next) : std::nullopt;
      case Action::exchange: return control < Scope::subgroup ? std::optional(next) : std::nullopt;
      case Action::branch:
        if (!nests) return std::nullopt;
        next.body = block(inner, depth + 1);
        if (pick(2) == 0) next.otherwise = block(inner, depth + 1);
        return next;
      case Action::loop:
        if (!nests) return std::nullopt;
        loops_.push_back(std::max(inner, Scope(pick(3))));
        next.body = block(loops_.back(), depth + 1);
        loops_.pop_back();
        return next;
      case Action::return_:
        if (depth < 2 || (!loops_.empty() && control > loops_.front())) return std::nullopt;
        returned_ = control;
        return next;
      default:
        return !loops_.empty() && control <= loops_.back() ? std::optional(next) : std::nullopt;
    }
  }

  std::mt19937 random_;
  std::vector<Scope> loops_;  // How finely jumps may divide the threads of each open loop.
  Scope returned_ = Scope::group;
};

template <class T>
T mix(T state, T term) {
  T product = (state ^ term) * 0x9e3779b1U + 1;
  return product ^ (product >> 15);
}

// The two bits that decide a branch or the length of a loop.
template <class T>
T decide(const Statement& statement, T group, T stored, T thread, T turn) {
  T key = statement.scope == Scope::group ? group : group + stored;
  if (statement.scope == Scope::subgroup) key = key * 8 + thread / kLanes;
  if (statement.scope == Scope::thread) key = key * 128 + thread;
  return mix<T>(key * 8 + statement.salt, turn) >> 30;
}

class Recorder {
 public:
  ir::Program record(const Block& program) {
    block(program, builder_.integer(uint32, 0));
    return builder_.finish();
  }

 private:
  void block(const Block& statements, Value turn) {
    for (const Statement& each : statements) statement(each, turn);
  }

  void absorb(Value term) {
    state_.set(mix(state_.get(), term));
    builder_.store(states_, place_, state_.get());
  }

  void statement(const Statement& it, Value turn) {
    Value state = state_.get();
    Value choice = decide(it, builder_.group_id(), stored_, thread_, turn);
    switch (it.action) {
      case Action::count:
        return absorb(builder_.atomic(ir::AtomicOp::fetch_add, counts_, place_, turn + it.salt));
      case Action::shuffle: return absorb(builder_.shuffle(state, (state + it.salt) % kLanes));
      case Action::ballot: return absorb(builder_.ballot((state & 1) != 0));
      case Action::exchange:
        builder_.store(shared_, thread_, state);
        builder_.barrier();
        absorb(builder_.load(shared_, uint32, (thread_ + it.salt) % kThreads));
        return builder_.barrier();
      case Action::branch:
        return builder_.if_(
            choice < 2, [&] { block(it.body, turn); }, [&] { block(it.otherwise, turn); });
      case Action::loop: {
        ir::Variable turns(builder_.integer(uint32, 0));
        return builder_.loop([&] {
          turns.set(turns.get() + 1);
          builder_.break_if(turns.get() > choice);
          block(it.body, turns.get());
        });
      }
      case Action::break_: builder_.emit({.kind = Kind::break_}); return;
      case Action::continue_: builder_.emit({.kind = Kind::continue_}); return;
      case Action::return_: builder_.emit({.kind = Kind::return_}); return;
    }
  }

  Builder builder_{"random_flow", kThreads};
  StorageId states_ = builder_.declare({Space::output});
  StorageId counts_ = builder_.declare({Space::output});
  StorageId shared_ = builder_.declare({Space::shared, uint32, kThreads});
  Value stored_ =
      builder_.load(builder_.declare({Space::output}), uint32, builder_.integer(int32, 0));
  Value thread_ = builder_.local_id();
  Value place_ = builder_.group_id() * kThreads + thread_;
  ir::Variable state_{place_};
};

// Runs one workgroup on the host, a statement at a time for a list of threads.
class Reference {
 public:
  Reference(Word group, const Block& program) : group_(group) {
    Threads all;
    for (Word thread = 0; thread < kThreads; ++thread) {
      all.push_back(thread);
      states.push_back(group * kThreads + thread);
    }
    Jumps none;
    block(program, all, 0, none);
  }

  std::vector<Word> states;

 private:
  using Threads = std::vector<Word>;
  struct Jumps {
    Threads left;
    Threads continued;
  };

  static Threads join(Threads a, const Threads& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
  }

  // Keeps in `threads` those whose decision is below `bound`, and returns the others.
  Threads split(const Statement& it, Threads& threads, Word turn, Word bound) const {
    auto middle = std::partition(threads.begin(), threads.end(), [&](Word thread) {
      return decide(it, group_, kStoredKey, thread, turn) < bound;
    });
    Threads others(middle, threads.end());
    threads.erase(middle, threads.end());
    return others;
  }

  // Returns the threads that get to the end.
  Threads block(const Block& statements, Threads threads, Word turn, Jumps& jumps) {
    for (const Statement& it : statements) {
      if (it.action == Action::branch) {
        Threads others = split(it, threads, turn, 2);
        threads = block(it.body, threads, turn, jumps);
        threads = join(threads, block(it.otherwise, others, turn, jumps));
      } else if (it.action == Action::loop) {
        threads = loop(it, threads, turn);
      } else if (it.action >= Action::break_) {
        if (it.action == Action::break_) jumps.left = join(jumps.left, threads);
        if (it.action == Action::continue_) jumps.continued = join(jumps.continued, threads);
        return {};
      } else {
        std::vector<Word> before = states;
        for (Word t : threads) states[t] = mix(before[t], term(it, before, t, turn));
      }
    }
    return threads;
  }

  Threads loop(const Statement& it, Threads threads, Word outer_turn) {
    Threads done;
    for (Word turn = 1; !threads.empty(); ++turn) {
      Threads staying = split(it, threads, outer_turn, turn);
      Jumps jumps{.left = threads, .continued = {}};
      threads = block(it.body, staying, turn, jumps);
      threads = join(threads, jumps.continued);
      done = join(done, jumps.left);
    }
    return done;
  }

  Word term(const Statement& it, const std::vector<Word>& before, Word thread, Word turn) {
    Word first = thread / kLanes * kLanes;
    if (it.action == Action::shuffle) return before[first + (before[thread] + it.salt) % kLanes];
    if (it.action == Action::exchange) return before[(thread + it.salt) % kThreads];
    if (it.action == Action::count) {
      return std::exchange(counts_[thread], counts_[thread] + turn + it.salt);
    }
    Word ballot = 0;
    for (Word lane = 0; lane < kLanes; ++lane) ballot |= (before[first + lane] & 1) << lane;
    return ballot;
  }

  Word group_;
  std::vector<Word> counts_ = std::vector<Word>(kThreads);
};

PLAIT_DRIVER_SUITE(KernelControlFlow);

TEST_P(KernelControlFlow, RandomProgramsMatchTheHost) {
  for (unsigned seed = 0; seed < kPrograms; ++seed) {
    Block program = Generator(seed).block(Scope::group, 0);
    std::vector<Bits> start;
    std::vector<Bits> expected;
    for (Word group = 0; group < kGroups; ++group) {
      for (Word state : Reference(group, program).states) {
        start.push_back(start.size());
        expected.push_back(state);
      }
    }
    Buffer states = upload({uint32, start});
    Buffer counts = upload({uint32, std::vector<Bits>(start.size())});
    Buffer key = upload({uint32, {kStoredKey}});
    run(Recorder().record(program), kGroups, {&states, &counts, &key});
    EXPECT_TRUE(download(states, uint32, expected.size()) == expected) << "seed " << seed;
  }
}

TEST_P(KernelControlFlow, ShufflesMoveEveryBit) {
  std::vector<Column> inputs;
  for (DType dtype : dtypes()) {
    if (itemsize(dtype) >= 4) inputs.push_back({dtype, random_values(dtype, kGroupSize, 5)});
  }
  for (const Column& input : inputs) {
    // `map` puts this under a branch that no compiler can prove uniform.
    std::vector<Column> results = map({input}, [](const ir::Values& x) {
      Builder& builder = x[0].builder();
      return ir::Values{builder.shuffle(x[0], builder.local_id() * 7 % kLanes),
                        builder.shuffle(x[0], builder.integer(uint32, 31)),
                        builder.ballot(builder.integer(bool_, 1))};
    });
    for (Word i = 0; i < kGroupSize; ++i) {
      ASSERT_EQ(results[0].bits[i], input.bits[i / kLanes * kLanes + i * 7 % kLanes]) << i;
      ASSERT_EQ(results[1].bits[i], input.bits[i | 31]) << i;
      ASSERT_EQ(results[2].bits[i], 0xffffffff) << i;
    }
  }
}

TEST_P(KernelControlFlow, AGlobalFencePassesValuesThroughABuffer) {
  Builder builder("pass_round", kGroupSize);
  StorageId data = builder.declare({Space::output});
  Value own = thread_id(builder);
  Value next = builder.group_id() * kGroupSize + (builder.local_id() + 33) % kGroupSize;
  builder.store(data, own, own);
  for (int turn = 0; turn < 2; ++turn) {
    builder.barrier(ir::Fence::shared_and_global);
    builder.store(data, next, builder.load(data, uint32, next) * 2 + own);
    builder.barrier(ir::Fence::shared_and_global);
    builder.store(data, own, builder.load(data, uint32, own) + 1);
  }
  std::vector<Bits> expected;
  for (Word i = 0; i < 2 * kGroupSize; ++i) {
    Word before = i / kGroupSize * kGroupSize + (i - 33) % kGroupSize;
    expected.push_back((i * 2 + before + 1) * 2 + before + 1);
  }
  Buffer buffer = memory().allocate(expected.size() * 4);
  run(builder.finish(), 2, {&buffer});
  EXPECT_EQ(download(buffer, uint32, expected.size()), expected);
}

// Compilers turn what follows a jump into a nested block, and lavapipe has few levels.
TEST_P(KernelControlFlow, ManyJumpsMayFollowEachOther) {
  constexpr Word kExits = 90;
  for (Kind jump : {Kind::return_, Kind::continue_, Kind::break_}) {
    Builder builder("exits", kExits);
    StorageId to = builder.declare({Space::output});
    Value i = builder.local_id();
    ir::Variable turns(builder.argument(uint32));
    auto exits = [&] {
      for (Word exit = 0; exit < kExits; ++exit) {
        builder.if_(i == exit, [&] {
          builder.store(to, i, turns.get() + exit);
          builder.emit({.kind = jump});
        });
      }
      builder.store(to, i, i * 0);
    };
    auto in_loop = [&] {
      builder.break_if(turns.get() == 0);
      turns.set(turns.get() - 1);
      exits();
    };
    jump == Kind::return_ ? exits() : builder.loop(in_loop);
    std::vector<Bits> expected(kExits);
    std::iota(expected.begin(), expected.end(),
              jump == Kind::return_  ? 3
              : jump == Kind::break_ ? 2
                                     : 0);
    Buffer output = memory().allocate(std::size_t{kExits} * 4);
    run(builder.finish(), 1, {&output}, {3});
    EXPECT_EQ(download(output, uint32, kExits), expected) << static_cast<int>(jump);
  }
}

TEST_P(KernelControlFlow, CodeThatNeverRunsMayHoldAnything) {
  Builder builder("dead_code");
  StorageId to = builder.declare({Space::output});
  builder.declare({Space::shared, int64, 1 << 20});
  Value zero = builder.integer(int32, 0);
  builder.if_(builder.argument(bool_), [&] {
    for (Space space : {Space::shared, Space::local}) {
      StorageId array = builder.declare({space, int32, space == Space::local ? 0U : 4U});
      builder.store(array, zero + 4, zero);
      builder.store(array, (zero + 1) << 3, zero);
      builder.store(to, zero - 1, builder.load(array, int32, zero - 1));
    }
  });
  builder.store(to, zero, zero + 1);
  builder.emit({.kind = Kind::return_});
  builder.loop([&] { builder.store(to, zero, zero + 2); });
  Buffer output = upload({int32, {0}});
  run(builder.finish(), 1, {&output}, {0});
  EXPECT_EQ(download(output, int32, 1)[0], 1);
}

}  // namespace
}  // namespace plait::test
