// One step of the demo, as STEP_FUNCTION. It is built with profiling on, and again with it off.
#include "../../examples/simpleconv3.cpp"  // NOLINT(bugprone-suspicious-include)

float STEP_FUNCTION() {
  static SimpleConv3 net;
  static const Tensor image = random_image(net.random);
  return infer(net, image);
}
