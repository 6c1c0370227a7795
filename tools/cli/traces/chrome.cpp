// Any Chrome trace that no other reader knows, and one of layerprof's own that lost its statistics.
#include "traces/assemble.hpp"

namespace cli::chrome {
namespace {

lp::VariantData details_in(const Json& arguments) {
  const auto text = [&](const char* key) { return text_in(member_of(arguments, key)); };
  const auto count = [&](const char* key) { return count_in(member_of(arguments, key)); };
  lp::VariantData details;
  details.op = text("op").empty() ? text("op_name") : text("op");
  details.kernel = text("kernel");
  details.call_cost = {count("macs"), count("other_ops") + count("flops"), count("bytes"),
                       count("params")};
  details.call_items = count("items");
  details.output = shape_spelled(lp::text_of(text("output")), 'x');
  lp::for_each_part(lp::text_of(text("inputs")), ',',
                    [&details](lp::Text shape) { add_input(details, shape_spelled(shape, 'x')); });
  return details;
}

Meaning meaning_of(const EventKind& kind, const Trace& trace) {
  const bool is_own = kind.variant_id != lp::none;
  Meaning meaning{kind.is_async() ? Role::async : Role::scope, kind.name};
  if (trace.is_own && (!is_own || kind.category == "replay")) return {Role::redundant};
  if (is_own && kind.category == "kernel")
    meaning = work_named(kind.name, 0, trace.lanes[kind.lane].thread);
  if (is_own && kind.phase == 'C') meaning.role = Role::sample;
  if (is_own && meaning.role != Role::work && meaning.role != Role::sample)
    split_off_index(meaning);

  if (kind.name.rfind("ProfilerStep#", 0) == 0) meaning.name = "ProfilerStep";
  const bool is_step =
      kind.category == "step" || meaning.name == "ProfilerStep" || kind.name == "model_run";
  if (is_step && meaning.role == Role::scope) meaning.role = Role::step;
  meaning.details = details_in(kind.arguments());
  return meaning;
}

Loaded read(Trace& trace, const ReadOptions& options) {
  // Whatever its calls are, they launch nothing.
  for (TraceEvent& event : trace.events) {
    if (trace.is_own || !trace.kinds[event.kind].is_async()) event.link = 0;
  }
  return assemble(
      trace, [&trace](const EventKind& kind) { return meaning_of(kind, trace); }, options);
}

}  // namespace
}  // namespace cli::chrome

cli::Reader cli::chrome_reader() {
  return {"another tool",
          {{"name"},
           {"op"},
           {"op_name"},
           {"kernel"},
           {"macs"},
           {"other_ops"},
           {"flops"},
           {"bytes"},
           {"params"},
           {"items"},
           {"inputs"},
           {"output"},
           {"open"},
           {"value", Use::value}},
          [](const Trace& /*trace*/) { return true; },
          chrome::read};
}
