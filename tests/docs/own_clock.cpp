#include <cstdint>

#include "sessions_4.inc"

#include <layerprof/scope.hpp>

void layer() { PROFILE_FUNCTION(); }
