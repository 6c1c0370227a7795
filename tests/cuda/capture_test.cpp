// A Capture's device figures must equal those of a fresh recording of the same interval.
#include "cuda/fixture.hpp"

#include "support/fields.hpp"

namespace test {
namespace {

Fields device_fields_of(const lp::Profile& profile) {
  Fields fields = fields_of(lp::rows(profile));
  for (const lp::DeviceRow& device : lp::device_rows(profile)) {
    ADD_EACH_FIELD(fields, "GPU " + std::to_string(device.index) + ':', device, index, name,
                   summed_ns, busy_ns, span_ns);
  }
  const Trace trace = parse_trace(saved_text(profile));
  fields["timed scopes"] = trace.at("/devices/0/scopes");
  return fields;
}

CUDA_TEST("a capture too long for the ring has the device figures of a fresh recording") {
  set_trace_events(4);
  cudaStream_t stream = sim::create_stream();
  const auto record = [stream](const std::vector<std::uint64_t>& kernels_ns) {
    for (const std::uint64_t kernel_ns : kernels_ns) {
      PROFILE_STEP("infer");
      launch(stream, "gemm", kernel_ns, Cost{100, 20, 3000, 40});
      launch(stream, "relu", kernel_ns / 10);
      spend(2 * kernel_ns);
    }
  };
  const std::vector<std::uint64_t> interval{90 * us, 50 * us, 300 * us, 130 * us};
  record({100 * us, 200 * us});
  lp::Capture capture;
  record(interval);
  const lp::Profile captured = capture.finish();
  lp::reset();
  record(interval);
  CHECK(row_at(lp::rows(captured), "infer").device_total_ns == 627 * us);
  CHECK_SAME_FIELDS(device_fields_of(captured), device_fields_of(lp::snapshot()), {":first_ns"});
}

}  // namespace
}  // namespace test
