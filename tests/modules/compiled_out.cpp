#define LAYERPROF_ENABLED 0
#include "modules/compiled_out.hpp"

namespace compiled_out {

int count_evaluated_arguments(const layerprof::Label& label) {
  int evaluated = 0;
  const auto name = [&evaluated] { return ++evaluated > 0 ? "off" : ""; };
  PROFILE_SESSION(layerprof::SessionOptions{name()});
  PROFILE_STEP(name());
  PROFILE_SCOPE(label, layerprof::Cost{++evaluated});
  PROFILE_SEQUENCE(layers);
  PROFILE_NEXT(layers, name());
  PROFILE_COUNTER("off", ++evaluated);
  PROFILE_SET_THREAD_NAME(name());
  PROFILE_SET_RECORDING(++evaluated == 0);
  static_cast<void>(PROFILE_LABEL(name()));
  layerprof::set_recording(false);
  layerprof::reset();
  return evaluated;
}

layerprof::Label make_label() { return layerprof::Label("off"); }
layerprof::Profile snapshot() { return layerprof::snapshot(); }
layerprof::Profile capture() { return layerprof::Capture().finish(); }

std::size_t size_of_stored_types() {
  return sizeof(layerprof::Label) + sizeof(layerprof::Capture) + sizeof(layerprof::Profile) +
         sizeof(layerprof::TraceStream);
}

}  // namespace compiled_out
