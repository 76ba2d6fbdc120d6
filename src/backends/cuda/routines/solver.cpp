// Chooses between cuSOLVER's calls for one matrix and the batched ones, and makes them.
#include "backends/cuda/routines/solver.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/routines/solver_session.h"
#include "core/counters.h"
#include "core/fail.h"
#include "kernels/reflect.h"

namespace plait::cuda {
namespace {

using backends::Stack;
using Form = graph::Factorisation::Form;
using Kind = graph::Factorisation::Kind;
using namespace solver;

// The batched forms give a matrix few threads, so larger ones need more company, up to a point.
constexpr std::int64_t kExtentPerMatrix = 16;
constexpr std::int64_t kMaxBatchedExtent = 512;
constexpr std::int64_t kMaxJacobiExtent = 32;
// The most matrices in one call. Some functions put the batch on an axis of the grid that ends at
// 65535, and those of the eigenvalues take a large workspace for each matrix.
constexpr std::int64_t kMaxChunk = 32768;
constexpr std::int64_t kMaxSyevChunk = 512;
// The columns of a right-hand side may go on such an axis too.
constexpr std::int64_t kMaxBatchedSides = 32768;

bool is_batched(const Form& form) {
  std::int64_t extent = std::max(form.rows, form.columns);
  if (form.vectors > kMaxBatchedSides) return false;
  if (form.batch == 1 || form.kind == Kind::reflect || form.kind == Kind::eig) return false;
  if (form.kind == Kind::svd) return extent <= kMaxJacobiExtent;
  return extent <= std::min(kExtentPerMatrix * form.batch, kMaxBatchedExtent);
}

class Run {
 public:
  Run(SolverSession& session, const Form& form, const backends::Stacks& stacks)
      : session_(session),
        api_(session.api()),
        form_(form),
        in_(stacks.in),
        out_(stacks.out),
        m_(static_cast<int>(form.rows)),
        n_(static_cast<int>(form.columns)),
        k_(std::min(m_, n_)),
        v_(static_cast<int>(form.vectors)),
        element_(static_cast<std::int64_t>(itemsize(form.dtype))),
        job_(v_ > 0 ? kWithVectors : kValuesOnly) {}

  void start() {
    bool together = is_batched(form_);
    switch (form_.kind) {
      case Kind::lu: return together ? lu_together() : lu();
      case Kind::substitute: return together ? substitute_together() : substitute();
      case Kind::cholesky: return together ? cholesky_together() : cholesky();
      case Kind::qr: return together ? qr_together() : qr();
      case Kind::reflect: return reflect();
      case Kind::eigh:
        if (together && n_ <= kMaxJacobiExtent) return eigh_by_jacobi();
        return together && api_.syev_batched != nullptr ? eigh_together() : eigh();
      case Kind::eig: return eig();
      case Kind::svd: return together ? svd_by_jacobi() : svd();
    }
  }

 private:
  struct Work {
    void* start;
    int count;
  };

  // Asks a function whose last parameter gets the number of elements.
  template <class Function, class... Arguments>
  Work work_for(Function* query, Arguments... arguments) {
    int count = 0;
    session_.solver(query, arguments..., &count);
    return work_of(count);
  }

  Work work_of(int count) {
    if (count < 0)
      fail<ValueError>("a matrix of shape {} is too large for cuSOLVER", Shape{m_, n_});
    return {session_.workspace(static_cast<std::size_t>(count * element_)), count};
  }

  Stack scratch(std::int64_t stride, std::int64_t count) {
    return {static_cast<std::byte*>(session_.allocate(stride * count)), stride};
  }

  // The libraries overwrite their input. This copies it to `to`, or if that is null to new room.
  Stack copied(const Stack& from, Stack to = {}) {
    if (to.start == nullptr) to = scratch(from.stride, form_.batch);
    session_.copy(from.start, to.start, form_.batch * from.stride);
    return to;
  }

  void** addresses(const Stack& stack) { return session_.addresses(stack, form_.batch); }
  // For the functions that only a bad argument can fail.
  int* unread_status() { return scratch(sizeof(int), 1).integers(0); }

  template <class Call>
  void in_chunks(std::int64_t most, const Call& call) const {
    std::int64_t bytes = element_ * m_ * std::max(n_, v_);
    most = std::clamp<std::int64_t>(INT32_MAX / bytes, 1, most);
    for (std::int64_t first = 0; first < form_.batch; first += most) {
      if (first > 0) checkpoint();
      call(first, static_cast<int>(std::min(most, form_.batch - first)));
      ++counters().launches;
    }
  }

  template <class Call>
  void for_each(const Call& call) const {
    in_chunks(1, [&](std::int64_t i, int /*count*/) { call(i); });
  }

  // Copies a matrix of `rows` and `columns`, or with `kAdjoint` makes it from another.
  void rearrange(int operation, int rows, int columns, void* from, int from_rows, void* to) const {
    alignas(16) std::array<float, 2> narrow_one = {1, 0};
    alignas(16) std::array<double, 2> wide_one = {1, 0};
    alignas(16) std::array<double, 2> zero = {};
    void* one = wide_one.data();
    if (real_like(form_.dtype) == float32) one = narrow_one.data();
    session_.blas(api_.geam, operation, operation, rows, columns, one, from, from_rows, zero.data(),
                  from, from_rows, to, rows);
  }

  void lu() {
    Stack a = copied(in_[0], out_[0]);
    Work work = work_for(api_.getrf_room, n_, n_, a[0], n_);
    for_each([&](std::int64_t i) {
      session_.solver(api_.getrf, n_, n_, a[i], n_, work.start, out_[1].integers(i),
                      out_[2].integers(i));
    });
  }

  void lu_together() {
    void** a = addresses(copied(in_[0], out_[0]));
    in_chunks(kMaxChunk, [&](std::int64_t i, int count) {
      session_.blas(api_.getrf_batched, n_, a + i, n_, out_[1].integers(i), out_[2].integers(i),
                    count);
    });
  }

  void substitute() {
    Stack x = copied(in_[2], out_[0]);
    int* status = unread_status();
    for_each([&](std::int64_t i) {
      session_.solver(api_.getrs, kAsItIs, n_, v_, in_[0][i], n_, in_[1].integers(i), x[i], n_,
                      status);
    });
  }

  void substitute_together() {
    void** factors = addresses(in_[0]);
    void** x = addresses(copied(in_[2], out_[0]));
    in_chunks(kMaxChunk, [&](std::int64_t i, int count) {
      int host_status = 0;
      session_.blas(api_.getrs_batched, kAsItIs, n_, v_, factors + i, n_, in_[1].integers(i), x + i,
                    n_, &host_status, count);
    });
  }

  void cholesky() {
    Stack a = copied(in_[0], out_[0]);
    Work work = work_for(api_.potrf_room, kLower, n_, a[0], n_);
    for_each([&](std::int64_t i) {
      session_.solver(api_.potrf, kLower, n_, a[i], n_, work.start, work.count,
                      out_[1].integers(i));
    });
  }

  void cholesky_together() {
    void** a = addresses(copied(in_[0], out_[0]));
    in_chunks(kMaxChunk, [&](std::int64_t i, int count) {
      session_.solver(api_.potrf_batched, kLower, n_, a + i, n_, out_[1].integers(i), count);
    });
  }

  void qr() {
    Stack a = copied(in_[0], out_[0]);
    Work work = work_for(api_.geqrf_room, m_, n_, a[0], m_);
    int* status = unread_status();
    for_each([&](std::int64_t i) {
      session_.solver(api_.geqrf, m_, n_, a[i], m_, out_[1][i], work.start, work.count, status);
    });
  }

  void qr_together() {
    void** a = addresses(copied(in_[0], out_[0]));
    void** scales = addresses(out_[1]);
    in_chunks(kMaxChunk, [&](std::int64_t i, int count) {
      int host_status = 0;
      session_.blas(api_.geqrf_batched, m_, n_, a + i, m_, scales + i, &host_status, count);
    });
  }

  void reflect() {
    const Stack& q = out_[0];
    Work work = work_for(api_.orgqr_room, m_, v_, k_, q[0], m_, in_[1][0]);
    int* status = unread_status();
    for_each([&](std::int64_t i) {
      session_.copy(in_[0][i], q[i], element_ * m_ * k_);
      session_.solver(api_.orgqr, m_, v_, k_, q[i], m_, in_[1][i], work.start, work.count, status);
    });
  }

  void eigh() {
    Stack a = copied(in_[0], out_[2]);
    Work work = work_for(api_.syevd_room, job_, kLower, n_, a[0], n_, out_[0][0]);
    for_each([&](std::int64_t i) {
      session_.solver(api_.syevd, job_, kLower, n_, a[i], n_, out_[0][i], work.start, work.count,
                      out_[1].integers(i));
    });
  }

  void eigh_by_jacobi() {
    Stack a = copied(in_[0], out_[2]);
    Handle options = session_.handles().syevj_options;
    in_chunks(kMaxChunk, [&](std::int64_t i, int count) {
      auto call = [&](auto* function, auto... rest) {
        session_.solver(function, job_, kLower, n_, a[i], n_, out_[0][i], rest..., options, count);
      };
      int needed = 0;
      call(api_.syevj_batched_room, &needed);
      call(api_.syevj_batched, work_of(needed).start, needed, out_[1].integers(i));
    });
  }

  // Those of cuSOLVER's newer functions that want a workspace on the host too.
  template <class Call, class Query, class Function>
  void with_both_workspaces(const Call& call, Query* query, Function* function, int* status) {
    std::size_t on_device = 0;
    std::size_t on_host = 0;
    call(query, &on_device, &on_host);
    if (host_work_.size() < on_host) host_work_.resize(on_host);
    call(function, session_.workspace(on_device), on_device, host_work_.data(), on_host, status);
  }

  void eigh_together() {
    Stack a = copied(in_[0], out_[2]);
    int type = data_type(form_.dtype);
    in_chunks(kMaxSyevChunk, [&](std::int64_t i, int count) {
      auto call = [&](auto* function, auto... rest) {
        // With the lower triangle, the first releases are reported to fail on complex64.
        session_.solver(function, session_.handles().options, job_, kUpper, n_, type, a[i], n_,
                        data_type(real_like(form_.dtype)), out_[0][i], type, rest..., count);
      };
      with_both_workspaces(call, api_.syev_batched_room, api_.syev_batched, out_[1].integers(i));
    });
  }

  void eig() {
    if (api_.geev == nullptr) {
      fail<DeviceError>("eig and eigvals need the cuSOLVER of CUDA 12.6.2 or later");
    }
    Stack a = copied(in_[0]);
    int type = data_type(form_.dtype);
    for_each([&](std::int64_t i) {
      auto call = [&](auto* function, auto... rest) {
        session_.solver(function, session_.handles().options, kValuesOnly, job_, n_, type, a[i], n_,
                        type, out_[0][i], type, nullptr, n_, type, out_[2][i], n_, type, rest...);
      };
      with_both_workspaces(call, api_.geev_room, api_.geev, out_[1].integers(i));
    });
  }

  void svd() {
    Stack a = copied(in_[0]);
    Work work = work_for(api_.gesvd_room, m_, n_);
    void* unconverged = session_.allocate(5 * element_ * n_);
    void* vh = v_ > 0 ? session_.allocate(out_[3].stride) : nullptr;
    signed char with_vectors = v_ == m_ ? 'A' : 'S';
    signed char job = v_ > 0 ? with_vectors : static_cast<signed char>('N');
    for_each([&](std::int64_t i) {
      session_.solver(api_.gesvd, job, job, m_, n_, a[i], m_, out_[0][i], out_[2][i], m_, vh, n_,
                      work.start, work.count, unconverged, out_[1].integers(i));
      if (v_ > 0) rearrange(kAdjoint, n_, n_, vh, n_, out_[3][i]);
    });
  }

  // It writes all of U, and wants room for the vectors even where it is not to find them.
  void svd_by_jacobi() {
    Stack a = copied(in_[0]);
    std::int64_t chunk = std::min(form_.batch, kMaxChunk);
    void* spare_u = v_ < m_ ? session_.allocate(chunk * element_ * m_ * m_) : nullptr;
    void* spare_v = v_ == 0 ? session_.allocate(chunk * element_ * n_ * n_) : nullptr;
    in_chunks(chunk, [&](std::int64_t i, int count) {
      void* u = spare_u != nullptr ? spare_u : out_[2][i];
      void* v = spare_v != nullptr ? spare_v : out_[3][i];
      auto call = [&](auto* function, auto... rest) {
        session_.solver(function, job_, m_, n_, a[i], m_, out_[0][i], u, m_, v, n_, rest...,
                        session_.handles().gesvdj_options, count);
      };
      int needed = 0;
      call(api_.gesvdj_batched_room, &needed);
      call(api_.gesvdj_batched, work_of(needed).start, needed, out_[1].integers(i));
      // Each U is one column of this copy, whose start is kept.
      if (v_ > 0 && v_ < m_) rearrange(kAsItIs, m_ * v_, count, u, m_ * m_, out_[2][i]);
    });
  }

  SolverSession& session_;
  const SolverApi& api_;
  const Form& form_;
  const SmallVector<Stack>& in_;
  const SmallVector<Stack>& out_;
  int m_;
  int n_;
  int k_;
  int v_;
  std::int64_t element_;
  int job_;
  std::vector<std::byte> host_work_;
};

class SolverStep final : public plan::PreparedStep {
 public:
  SolverStep(const plan::Step& step, const graph::Factorisation& routine, const Gpu& gpu)
      : gpu_(gpu), form_(routine.form), name_(routine.name()), layout_(step, form_.batch) {}

  // The libraries overwrite only copies of the inputs, so a run can be repeated.
  void run(const plan::StepArguments& arguments) override {
    std::optional<SolverFailure> failure = attempt(arguments);
    if (!failure) return;
    make_room(gpu_);
    failure = attempt(arguments);
    if (!failure) return;
    if (failure->is_out_of_memory) {
      fail<MemoryError>("cuda is out of memory in {}'s {}", failure->library, name_);
    }
    fail<DeviceError>("cuda failed in {}'s {} (status {})", failure->library, name_,
                      failure->status);
  }

  std::string describe() const override {
    return fmt::format("cuSOLVER or cuBLAS: {} of {} matrices of shape {}, {}\n", name_,
                       form_.batch, Shape{form_.rows, form_.columns},
                       is_batched(form_) ? "batched" : "one at a time");
  }

 private:
  std::optional<SolverFailure> attempt(const plan::StepArguments& arguments) try {
    SolverSession session(gpu_, form_.dtype);
    backends::Stacks stacks =
        layout_.bind(arguments, [&](std::int64_t bytes) { return session.allocate(bytes); });
    Run(session, form_, stacks).start();
    return std::nullopt;
  } catch (const SolverFailure& failure) {
    return failure;
  }

  Gpu gpu_;
  Form form_;
  const char* name_;
  backends::StackLayout layout_;
};

}  // namespace

std::unique_ptr<plan::PreparedStep> prepare_factorisation(const plan::Step& step,
                                                          const graph::Factorisation& routine,
                                                          const Gpu& gpu) {
  if (kernels::has_kernel(routine)) return nullptr;
  return std::make_unique<SolverStep>(step, routine, gpu);
}

}  // namespace plait::cuda
