#include <layerprof/layerprof.hpp>

void run_layer() { PROFILE_SCOPE("fc", layerprof::op::Linear{10, 20}, {1, 10}); }
