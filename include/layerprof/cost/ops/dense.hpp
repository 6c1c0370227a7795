// Matrix products, and table look-up.
#pragma once

#include "layerprof/cost/ops/builtin.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

template <class Deferred = void>
class Gemm : public BuiltinOp<Gemm<Deferred>> {
 public:
  static constexpr const char* name = "Gemm";
  static constexpr std::size_t operand_count = 2;

  LAYERPROF_CONSTEXPR Gemm(Integer m, Integer n, Integer k) noexcept : m_(m), n_(n), k_(k) {}

  LAYERPROF_CONSTEXPR Problem check() const noexcept { return negative_size(m_, n_, k_); }
  LAYERPROF_CONSTEXPR Shape operand(std::size_t position) const noexcept {
    return position == 0 ? Shape{m_, k_} : Shape{k_, n_};
  }
  LAYERPROF_INLINE constexpr Work analyze() const noexcept {
    // The masks change no value, but let the compiler drop every test for overflow.
    constexpr std::int64_t mask = (1 << 20) - 1;
    if (LAYERPROF_LIKELY((m_ | n_ | k_) <= mask)) return product(m_ & mask, n_ & mask, k_ & mask);
    return product(m_, n_, k_);
  }

 private:
  LAYERPROF_INLINE constexpr Work product(Tally m, Tally n, Tally k) const noexcept {
    Work work{Problem()};
    work.output = {m_, n_};
    work.macs = work.input_gradient_macs = m * n * k;
    work.activations = m * k + m * n;
    work.weights_read = k * n;
    work.knows_params = false;  // only its layer knows whether B is one
    return work;
  }

  std::int64_t m_, n_, k_;
};

template <class Deferred = void>
class Linear : public BuiltinOp<Linear<Deferred>> {
 public:
  static constexpr const char* name = "Linear";

  LAYERPROF_CONSTEXPR Linear(Integer in_features, Integer out_features, Flag bias = true) noexcept
      : in_(in_features), out_(out_features), bias_(bias) {}

  LAYERPROF_CONSTEXPR Problem check() const noexcept { return negative_size(in_, out_); }
  LAYERPROF_CONSTEXPR Stored stored() const noexcept { return {Tally(in_) * out_, bias_ * out_}; }
  LAYERPROF_CONSTEXPR Work analyze(const Shape& x) const noexcept {
    if (x.rank() == 0 || x[-1] != in_)
      return Problem("the input's last dimension is not in_features");
    Work work(x.with(-1, out_), x);
    work.macs = work.input_gradient_macs = elements(work.output) * in_;
    work.other_ops = elements(work.output) * bias_;
    return work;
  }

 private:
  std::int64_t in_, out_, bias_;
};

template <class Deferred = void>
class MatMul : public BuiltinOp<MatMul<Deferred>> {
 public:
  static constexpr const char* name = "MatMul";

  static LAYERPROF_CONSTEXPR Work analyze(const Shape& a, const Shape& b) noexcept {
    if (a.rank() == 0 || b.rank() == 0 || a[-1] != b[b.rank() == 1 ? -1 : -2]) {
      return Problem("the inner dimensions differ");
    }
    Shape result = broadcast(a, b, 2);
    if (!result.has_value()) return Problem("the batch dimensions do not broadcast");
    if (a.rank() > 1) result = result.appended(a[-2]);
    if (b.rank() > 1) result = result.appended(b[-1]);
    Work work(result, a);
    work.weights_read = elements(b);
    work.macs = work.input_gradient_macs = elements(result) * a[-1];
    return work;
  }
};

template <class Deferred = void>
class Embedding : public BuiltinOp<Embedding<Deferred>> {
 public:
  static constexpr const char* name = "Embedding";

  LAYERPROF_CONSTEXPR Embedding(Integer num_embeddings, Integer embedding_dim) noexcept
      : rows_(num_embeddings), width_(embedding_dim) {}

  LAYERPROF_CONSTEXPR Problem check() const noexcept { return negative_size(rows_, width_); }
  LAYERPROF_CONSTEXPR Stored stored() const noexcept { return {Tally(rows_) * width_}; }
  LAYERPROF_CONSTEXPR Work analyze(const Shape& indices) const noexcept {
    if (indices.rank() == Shape::max_rank) return Problem("the output has too many dimensions");
    Work work(indices.appended(width_));
    const bool reads_all = elements(indices).value > static_cast<std::uint64_t>(rows_);
    work.reads_stored = reads_all;
    work.weights_read = reads_all ? Tally(0) : elements(work.output);
    work.index_bytes = elements(indices) * 8;
    return work;
  }

 private:
  std::int64_t rows_, width_;
};

}  // namespace detail

namespace op {
using Gemm = detail::Gemm<>;  // the kernel C[m, n] = A[m, k] B[k, n]; it takes no input shapes
using Linear = detail::Linear<>;
using MatMul = detail::MatMul<>;
using Embedding = detail::Embedding<>;
}  // namespace op
LAYERPROF_NAMESPACE_END
