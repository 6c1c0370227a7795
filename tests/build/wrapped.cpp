// The same calls, plain and through each wrapper.
#include <layerprof/scope.hpp>

#include <array>
#include <string>

using Values = std::array<float, 4>;

struct Dense {
  static layerprof::op::Linear as_op() { return {4, 4}; }
  Values operator()(const Values& x) const;
  void operator()() const;
  float forward(const Values& x) const;
};

std::string layer_name();
int scale(int value);

float infer(const Dense& fc, const Values& x) {
#if PLAIN
  fc();
  scale(1);
  scale(2);
  return fc.forward(fc(x));
#else
  PROFILE_CALL(*&fc);
  layerprof::wrap("scale", scale)(1);
  PROFILE_WRAP(layerprof::indexed(layer_name(), 1), [](int value) { return scale(value); })(2);
  return PROFILE_CALL_AS(layer_name(), layerprof::with_inputs(fc, x),
                         fc.forward(PROFILE_CALL(fc, x)));
#endif
}

#if __cplusplus >= 202002L
int never_throws(int value) noexcept;

void check_noexcept(int value) {
  static_assert(noexcept(PROFILE_CALL_AS("a", nullptr, never_throws(value))));
  static_assert(!noexcept(PROFILE_CALL_AS("b", nullptr, scale(value))));
  PROFILE_CALL_AS("outer", nullptr, scale(PROFILE_CALL_AS("inner", nullptr, scale(value))));
}
#endif
