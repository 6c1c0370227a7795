// Uses each part of the hosted library, so that clang-tidy sees its templates with their types.
#define LAYERPROF_REFLECT 1
#define LAYERPROF_IMPLEMENTATION
#include <layerprof/layerprof.h>

#if LAYERPROF_CUDA
#include <layerprof/cuda/warp_track.hpp>
#endif

PROFILE_GLOBAL_NEW();
PROFILE_ALL_FUNCTIONS();  // NOLINT(readability-identifier-naming): the compiler names its hooks

struct Fir {
  layerprof::Cost cost(const layerprof::Shape& x) const { return {x.elements() * taps}; }
  std::vector<float> operator()(const std::vector<float>& x) const { return x; }
  int taps;
};

struct Model {
  Fir fir;
  std::vector<float> gains;
};

void use_recording(const Model& model) {
  PROFILE_STEP("step");
  PROFILE_SET_DEADLINE(layerprof::Duration::milliseconds(1));
  PROFILE_CALL(model.fir, layerprof::run(model, model.gains));
  layerprof::LayerNames(model).call(model.fir, model.gains);
  PROFILE_RECORD_INTERVAL("track", "interval", layerprof::Instant::now(),
                          layerprof::Instant::now());
  const std::vector<float, layerprof::Allocator<float>> cache(
      layerprof::parameters_of(model).params.value());
}

void use_reports(const Model& model) {
  PROFILE_SESSION();
  layerprof::Capture capture;
  const layerprof::TraceStream stream("stream.json");
  layerprof::Profile profile = capture.finish();
  profile.set_peaks(layerprof::measure_peaks<true>());
  layerprof::rows(profile);
  layerprof::device_rows(profile);
  layerprof::advise(profile);
  layerprof::missed_steps(profile);
  layerprof::print(layerprof::summarize(model, {4}));
}

#if LAYERPROF_CUDA
void use_cuda(cudaStream_t stream, cudaGraphExec_t graph, layerprof::GraphLayers& layers) {
  PROFILE_CUDA_CAPTURE(stream, layers);
  PROFILE_CUDA_SCOPE(stream, "scope");
  PROFILE_CUDA_GRAPH_LAUNCH(stream, "graph", graph, layers);
  float* memory = nullptr;
  PROFILE_CUDA_MALLOC(&memory, sizeof *memory);
  PROFILE_CUDA_COPY(stream, "copy", memory, memory, sizeof *memory);
  PROFILE_CUDA_FREE(memory);
  PROFILE_CUDA_FLUSH();
}
#endif
