#include <cstdint>

#include "recording_1.inc"

#include <layerprof/scope.hpp>

void layer() { PROFILE_FUNCTION(); }
