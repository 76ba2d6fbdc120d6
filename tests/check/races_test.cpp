// Data races: planted ones, and random programs against a comparison of every pair of accesses.
#include <random>

#include "check/planted.h"
#include "core/fail.h"

namespace plait::test {
namespace {

using ir::AtomicOp;
using ir::Fence;
using ir::Value;

PLAIT_PLANTED_SUITE(PlantedRaces);

TEST_P(PlantedRaces, ReadAfterWriteWithinASubgroup) {
  expect_report(
      [](Planted& k) {
        k.store(k.shared, k.thread, k.id, line(1));
        if (k.repaired) k.barrier();
        k.use(k.load(k.shared, int32, k.thread ^ 1, line(2)));
      },
      {"kernel \"planted\": data race: thread 1 of group 0 writes element 1 of shared array 1 at "
       "planted.cpp:1, and thread 0 of group 0 reads it at planted.cpp:2. Put a barrier between"});
}

TEST_P(PlantedRaces, WriteAfterReadInTheNextRoundOfALoop) {
  expect_report(
      [](Planted& k) {
        k.for_(k.number(0), 3, 1, [&](Value round) {
          k.store(k.shared, k.thread, round, line(1));
          k.barrier();
          k.use(k.load(k.shared, int32, 63 - k.thread, line(2)));
          if (k.repaired) k.barrier();
        });
      },
      {"thread 63 of group 0 reads element 0 of shared array 1 at planted.cpp:2, and thread 0 of "
       "group 0 writes it at planted.cpp:1"});
}

TEST_P(PlantedRaces, SeveralReadersAndThenAWriteByOneOfThem) {
  for (int writer : {0, 63}) {
    expect_report(
        [&](Planted& k) {
          Value seen = k.load(k.data, int32, k.group, line(1));
          if (k.repaired) k.barrier(Fence::shared_and_global);
          k.in_thread(writer, [&] { k.store(k.data, k.group, seen + 1, line(2)); });
        },
        {fmt::format("thread {} of group 0 reads element 0 of the data at planted.cpp:1, and "
                     "thread {} of group 0 writes it at planted.cpp:2",
                     writer == 0 ? 1 : 0, writer)});
  }
}

TEST_P(PlantedRaces, StoresOfTheSameValue) {
  expect_report(
      [](Planted& k) {
        if (k.repaired) {
          k.atomic(AtomicOp::store, k.data, k.number(3), k.number(1));
        } else {
          k.store(k.data, k.number(3), k.number(1), line(1));
        }
      },
      {"thread 0 of group 0 writes element 3 of the data at planted.cpp:1, and thread 1 of group 0 "
       "writes it at planted.cpp:1"});
}

TEST_P(PlantedRaces, ABarrierOrdersOnlyWhatItsFenceCovers) {
  expect_report(
      [](Planted& k) {
        k.store(k.data, k.id, k.id, line(1));
        k.barrier(k.repaired ? Fence::shared_and_global : Fence::shared);
        k.use(k.load(k.data, int32, k.id ^ 32, line(2)));
      },
      {"thread 32 of group 0 writes element 32", "orders only shared memory"});
}

TEST_P(PlantedRaces, NoBarrierOrdersTwoGroups) {
  expect_report(
      [](Planted& k) {
        k.store(k.data, k.id, k.id, line(1));
        k.barrier(Fence::shared_and_global);
        k.use(k.load(k.data, int32, k.repaired ? k.id : k.thread, line(2)));
      },
      {"thread 0 of group 0 writes element 0 of the data at planted.cpp:1, and thread 0 of group 1 "
       "reads it at planted.cpp:2. Nothing orders two groups"});
}

TEST_P(PlantedRaces, AnAtomicAgainstAPlainAccess) {
  expect_report(
      [](Planted& k) {
        k.atomic(AtomicOp::add, k.data, k.number(0), k.id, line(1));
        k.in_thread(9, [&] {
          k.use(k.repaired ? k.atomic_load(k.data, int32, k.number(0))
                           : k.load(k.data, int32, k.number(0), line(2)));
        });
      },
      {"thread 0 of group 0 atomically updates element 0 of the data at planted.cpp:1, and thread "
       "9 of group 0 reads it at planted.cpp:2"});
}

TEST_P(PlantedRaces, AnAtomicMayComeBeforeTheStoreThatClearsItsCounter) {
  expect_report(
      [](Planted& k) {
        Value zero = k.number(0);
        k.in_thread(0, [&] { k.atomic(AtomicOp::store, k.shared, zero, zero, line(1)); });
        if (k.repaired) k.barrier();
        k.atomic(AtomicOp::add, k.shared, zero, k.id, line(2));
      },
      {"thread 0 of group 0 atomically writes element 0 of shared array 1 at planted.cpp:1, and "
       "thread 1 of group 0 atomically updates it at planted.cpp:2",
       "before the element has a value"});
}

TEST_P(PlantedRaces, OneByteOfAVector) {
  expect_report(
      [](Planted& k) {
        k.if_(k.id == 2, [&] { k.store(k.data, k.number(4), ir::Values(4, k.id), line(1)); });
        k.if_(k.id == 3, [&] {
          k.store(k.data, k.number(k.repaired ? 32 : 31), k.integer(uint8, 1), line(2));
        });
      },
      {"thread 2 of group 0 writes element 7 of the data at planted.cpp:1, and thread 3"});
}

// One access by one thread, in a random program.
struct Access {
  enum How { read, write, atomic_read, atomic_write, atomic_update, kCount };

  bool is_atomic() const { return how >= atomic_read; }
  bool writes() const { return how != read && how != atomic_read; }

  How how;
  int group;
  int thread;
  DType dtype;
  int index;
  int phase;
};

bool races(const Access& a, const Access& b, bool shared) {
  auto start = [](const Access& x, int after) { return (x.index + after) * itemsize(x.dtype); };
  bool overlap = start(a, 0) < start(b, 1) && start(b, 0) < start(a, 1);
  bool unordered = a.group != b.group ? !shared : a.phase == b.phase && a.thread != b.thread;
  return overlap && unordered && (a.writes() || b.writes()) && !(a.is_atomic() && b.is_atomic());
}

void record(Planted& k, const Access& access, ir::StorageId storage, ir::SourceLine where) {
  k.if_(k.id == access.group * kGroupSize + access.thread, [&] {
    Value i = k.number(access.index);
    Value one = k.integer(access.dtype, 1);
    switch (access.how) {
      case Access::read: k.use(k.load(storage, access.dtype, i, where)); break;
      case Access::write: k.store(storage, i, one, where); break;
      case Access::atomic_read: k.use(k.atomic_load(storage, access.dtype, i, where)); break;
      case Access::atomic_write: k.atomic(AtomicOp::store, storage, i, one, where); break;
      default: k.atomic(AtomicOp::add, storage, i, one, where);
    }
  });
}

TEST_P(PlantedRaces, RandomProgramsAreReportedExactlyIfTwoAccessesRace) {
  constexpr int kPrograms = 3000;
  std::mt19937 engine(1);
  auto below = [&](int limit) { return static_cast<int>(engine() % limit); };
  int racy = 0;
  for (int program = 0; program < kPrograms; ++program) {
    bool shared = below(2) == 0;
    Planted k;
    k.store(k.shared, k.thread, k.id);
    k.barrier();
    std::vector<Access> accesses;
    for (int count = 2 + below(5), phase = 0; std::ssize(accesses) < count;) {
      if (below(5) == 0) {
        auto fence = static_cast<Fence>(below(2));
        k.barrier(fence);
        if (shared || fence == Fence::shared_and_global) ++phase;
      }
      DType dtype = shared ? int32 : std::array{uint8, int32, int32, int64}[below(4)];
      accesses.push_back({static_cast<Access::How>(below(Access::kCount)), below(6) / 5,
                          below(5) / 2, dtype, below(4) / 3, phase});
      record(k, accesses.back(), shared ? k.shared : k.data,
             line(static_cast<int>(accesses.size())));
    }
    std::string report;
    try {
      launch(k);
    } catch (const KernelError& error) {
      report = error.what();
      ++racy;
    }
    bool has_race = false;
    bool names_a_race = false;
    for (std::size_t a = 0; a < accesses.size(); ++a) {
      for (std::size_t b = 0; b < accesses.size(); ++b) {
        if (!races(accesses[a], accesses[b], shared)) continue;
        has_race = true;
        names_a_race |= report.find(fmt::format("planted.cpp:{}, and", a + 1)) != report.npos &&
                        report.find(fmt::format("it at planted.cpp:{}.", b + 1)) != report.npos;
      }
    }
    ASSERT_TRUE(has_race ? names_a_race : report.empty()) << program << ": " << report;
  }
  EXPECT_GT(racy, kPrograms / 4);
  EXPECT_LT(racy, kPrograms * 3 / 4);
}

}  // namespace
}  // namespace plait::test
