// The factorisations, as arrays. Each reports errors in the name of the function that was called.
#pragma once

#include <cstdint>
#include <optional>

#include "plait/array.h"

namespace plait::ops {

/// Throws ValueError unless `x` has two axes or more.
void check_matrices(const char* function, const Array& x);
/// Likewise unless the last two have one extent.
void check_square(const char* function, const Array& x);

/// An argument whose last two axes hold matrices.
struct Matrices {
  /// `as` stands for the dtype of `x`, where another argument promotes it.
  Matrices(const char* called, const Array& x, std::optional<DType> as = {});

  std::int64_t count() const { return values.shape(0); }
  std::int64_t rows() const { return values.shape(1); }
  std::int64_t columns() const { return values.shape(2); }
  /// A result whose first axis counts the matrices, with the caller's batch in its place.
  Array unflattened(const Array& result) const;
  /// `result`, rounded if it is floating and the caller gave halves.
  Array rounded(const Array& result) const;
  Array finished(const Array& result) const { return rounded(unflattened(result)); }

  const char* function;
  Shape batch;
  DType dtype;   // Floating or complex.
  Array values;  // With the batch on one axis, and halves widened.
};

/// An identity matrix for each of `like`, perhaps with fewer columns than rows.
Array identities(const Matrices& like, std::int64_t rows, std::int64_t columns);

/// The X for which A X = B, with the batch that both broadcast to.
Array solved(const Matrices& a, const Matrices& b);

// The first axis of each result below counts the matrices. Those of LU, Cholesky and the
// eigenvalues must be square.

/// Numbers whose product is the determinant: the diagonal of U, negated where rows were swapped.
Array signed_pivots(const Matrices& x);

/// L, from the lower triangle.
Array cholesky_factor(const Matrices& x);

struct QRFactors {
  Array q;
  Array r;
};

QRFactors qr_factors(const Matrices& x, bool is_complete);

/// Which eigenvectors or singular vectors are wanted.
enum class Vectors : std::uint8_t { none, thin, full };

/// Eigenvalues or singular values, and the matrices whose columns are their vectors.
struct Spectrum {
  /// Those of each matrix divided by its `unit`, so they cannot overflow.
  Array scaled;
  /// A power of two for each matrix, of shape (count, 1).
  Array unit;
  Array left = {};  // Only of an SVD.
  Array right = {};

  Array values() const;
};

/// From the lower triangle.
Spectrum hermitian_spectrum(const Matrices& x, Vectors vectors);
Spectrum general_spectrum(const Matrices& x, Vectors vectors);
Spectrum singular_spectrum(const Matrices& x, Vectors vectors);

}  // namespace plait::ops
