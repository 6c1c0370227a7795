// The table of each record's fields. Copying, saving, reading, subtracting, adding and merging all
// work from it, so a new field needs one line here. docs/file-format.md describes the keys.
#pragma once

#include "layerprof/profile/records.hpp"

LAYERPROF_COLD_BEGIN

// What a field holds, which decides what each operation does with it.
enum class Role : std::uint8_t {
  label,          // says which record this is, or what its calls declared: only ever copied
  parts,          // a record whose own fields have roles
  sum,            // adds up and subtracts
  tick_sum,       // the same, and is in the clock's ticks
  squared_ticks,  // the same, in ticks squared
  peak,           // of two, the larger counts; it cannot be subtracted
  sample,         // one value that was seen, such as the latest
  ticks,          // one duration
  moment,         // one reading of the clock
};

// Whether a file has the field. A false flag and an unknown count are always left out.
enum class Saved : std::uint8_t { always, if_set, if_spread_is_kept, never };

constexpr Saved saved_if(bool condition) noexcept {
  return condition ? Saved::always : Saved::never;
}

struct Field {
  const char* key;  // null if the file has no key for it
  Role role = Role::label;
  Saved saved = Saved::always;
};

// Each overload of list_fields() is the table of one type. This tag lets a template find them all.
struct FieldTable {};

// Calls visit(field, first.x, others.x...) for each field x. The records are of one type, though
// their strings may differ.
template <class Visit, class First, class... Others>
LAYERPROF_INLINE void for_each_field(const Visit& visit, First& first, Others&... others) {
  list_fields(FieldTable{}, first, visit, first, others...);
}

// clang-format off
#define LAYERPROF_FIELDS_OF(...) \
  LAYERPROF_INLINE void list_fields(FieldTable, [[maybe_unused]] const __VA_ARGS__& first, const Visit& visit, Records&... records)

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(Cost) {
  visit({"macs", Role::sum}, records.macs...);
  visit({"other_ops", Role::sum}, records.other_ops...);
  visit({"bytes", Role::sum}, records.bytes...);
  visit({"params"}, records.params...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(Times) {
  visit({"calls", Role::sum}, records.calls...);
  visit({"total_ticks", Role::tick_sum}, records.total_ticks...);
  visit({"self_ticks", Role::tick_sum}, records.self_ticks...);
  visit({"min_ticks", Role::ticks}, records.min_ticks...);
  visit({"max_ticks", Role::ticks}, records.max_ticks...);
  visit({"first_ticks", Role::ticks, saved_if(first.first_ticks != unknown_ticks)}, records.first_ticks...);
  visit({"first_begin_ticks", Role::moment}, records.first_begin_ticks...);
  visit({"squared_ticks", Role::squared_ticks, Saved::if_spread_is_kept}, records.squared_ticks...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(AdditiveFigures) {
  for (std::size_t i = 0; i < figure_count; ++i) {
    const auto figure = static_cast<Figure>(i);
    visit({key_of(figure), is_in_ticks(figure) ? Role::tick_sum : Role::sum, Saved::if_set}, records[figure]...);
  }
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(TeamFigures) {
  visit({"rounds", Role::sum}, records.rounds...);
  visit({"joins", Role::sum}, records.joins...);
  visit({"ticks", Role::tick_sum}, records.ticks...);
  visit({"critical_ticks", Role::tick_sum}, records.critical_ticks...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(CounterValues) {
  visit({"samples", Role::sum}, records.samples...);
  visit({"last_ticks", Role::moment}, records.last_ticks...);
  visit({"last", Role::sample}, records.last...);
  visit({"min", Role::sample}, records.min...);
  visit({"max", Role::sample}, records.max...);
  visit({"sum", Role::sum}, records.sum...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(SizeSums) {
  visit({"calls", Role::sum}, records.calls...);
  visit({"sizes", Role::sum}, records.sizes...);
  visit({"squared_sizes", Role::sum}, records.squared_sizes...);
  visit({"ticks", Role::tick_sum}, records.ticks...);
  visit({"squared_ticks_sum", Role::squared_ticks}, records.squared_ticks...);
  visit({"sizes_by_ticks", Role::tick_sum}, records.sizes_by_ticks...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(Build) {
  visit({"compiler"}, records.compiler...);
  visit({"version"}, records.version...);
  visit({"optimized"}, records.is_optimised...);
  visit({"sanitizer"}, records.sanitizer...);
  if constexpr (!LAYERPROF_BARE_METAL) visit({"vectors"}, records.vectors...);
}

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(FunctionRecord<AnyString>) {
  visit({"name"}, records.name...);
  visit({"library"}, records.library...);
  visit({"instruction"}, records.instruction...);
  visit({"between_steps", Role::sum, Saved::if_set}, records.between_steps...);
  visit({"outside_scopes", Role::sum, Saved::if_set}, records.outside_scopes...);
  visit({"on_other_threads", Role::sum, Saved::if_set}, records.on_other_threads...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(SampleRecord) {
  visit({"function"}, records.function...);
  visit({"samples", Role::sum, Saved::if_set}, records.samples...);
  visit({"worker_samples", Role::sum, Saved::if_set}, records.worker_samples...);
}

template <class Visit, class... Records>
LAYERPROF_FIELDS_OF(PoolRecord) {
  visit({"pool"}, records.pool...);
  visit({"allocated_bytes", Role::sum}, records.allocated_bytes...);
  visit({"freed_bytes", Role::sum}, records.freed_bytes...);
  visit({"allocations", Role::sum}, records.allocations...);
  visit({"peak_bytes", Role::peak}, records.peak_bytes...);
  visit({"allocating_steps", Role::sum, Saved::if_set}, records.allocating_steps...);
}

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(TrackRecord<AnyString>) {
  const Saved of_thread = saved_if(first.kind == TrackKind::thread);
  const Saved of_device = saved_if(first.kind != TrackKind::thread);
  visit({"id"}, records.id...);
  visit({"kind"}, records.kind...);
  visit({"name", Role::label, Saved::if_set}, records.name...);
  visit({"index"}, records.name_index...);
  visit({"device", Role::label, of_device}, records.device...);
  visit({"launcher", Role::label, of_device}, records.launcher...);
  if constexpr (!LAYERPROF_BARE_METAL) visit({"stream", Role::label, Saved::if_set}, records.stream...);
  visit({"system_id", Role::label, of_thread}, records.system_id...);
  visit({"main", Role::label, of_thread}, records.is_main...);
  visit({"shared", Role::label, of_thread}, records.is_shared...);
  if constexpr (!LAYERPROF_BARE_METAL) visit({"ended_ticks", Role::moment, Saved::if_set}, records.ended_ticks...);
  if constexpr (!LAYERPROF_BARE_METAL) visit({"aside"}, records.is_aside...);
}

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(PathRecord<AnyString>) {
  const Saved with_deadline = saved_if(first.deadline_ticks != 0);
  visit({"id"}, records.id...);
  visit({"parent"}, records.parent_id...);
  visit({"kind"}, records.kind...);
  visit({"name"}, records.name...);
  visit({nullptr, Role::label, Saved::never}, records.is_name_cut...);
  visit({"index"}, records.index...);
  visit({"op", Role::label, Saved::if_set}, records.op...);
  visit({"file", Role::label, Saved::if_set}, records.file...);
  visit({"line", Role::label, Saved::if_set}, records.line...);
  visit({"build", Role::label, saved_if(first.build.compiler != Build::unknown)}, records.build...);
  visit({"deadline_ticks", Role::ticks, with_deadline}, records.deadline_ticks...);
  visit({"missed_deadlines", Role::sum, with_deadline}, records.missed_deadlines...);
  if constexpr (!LAYERPROF_BARE_METAL) {
    for_each_field(visit, records.sums...);
    visit({"lacks_weights"}, records.lacks_weights...);
    visit({"setting", Role::label, Saved::if_set}, records.setting...);
    visit({"unsplit"}, records.is_unsplit...);
  }
  visit({"open", Role::sample}, records.is_open...);
  visit({"open_since_ticks", Role::moment, saved_if(first.open_since_ticks != not_open)}, records.open_since_ticks...);
  visit({"nested_calls", Role::sum, Saved::if_set}, records.nested_calls...);
  visit({"track", Role::label, Saved::if_set}, records.track...);
  visit({"team", Role::parts, saved_if(first.team.joins != 0)}, records.team...);
  visit({"counter", Role::parts, saved_if(first.kind == PathKind::counter)}, records.counter...);
}

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(PlaceRecord<AnyString>) {
  visit({"kind"}, records.kind...);
  visit({"name"}, records.name...);
  visit({"index"}, records.index...);
}

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(EngineRecord<AnyString>) {
  visit({"name"}, records.name...);
  visit({"version", Role::label, Saved::if_set}, records.version...);
  visit({"features", Role::label, Saved::if_set}, records.features...);
  visit({"offloaded_to", Role::label, Saved::if_set}, records.offloaded_to...);
  visit({"unknown_layout"}, records.has_unknown_layout...);
  visit({"splits_steps"}, records.splits_steps...);
  visit({"hides_nodes"}, records.hides_nodes...);
  visit({"hides_barriers"}, records.hides_barriers...);
}

template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(TraitRecord<AnyString>) {
  visit({"setting"}, records.setting...);
  visit({"kind"}, records.kind...);
  visit({"text", Role::label, Saved::if_set}, records.text...);
  visit({"number"}, records.number...);
}

// A variant's inputs vary in number, so the copy, the writer and the reader each loop over them.
template <class AnyString, class Visit, class... Records>
LAYERPROF_FIELDS_OF(VariantRecord<AnyString>) {
  visit({"id"}, records.id...);
  visit({"merged"}, records.is_merged...);
  for_each_field(visit, records.times...);
  visit({"call_cost", Role::label, saved_if(known_fields(first.call_cost) != 0)}, records.call_cost...);
  visit({"total_cost", Role::parts, saved_if(known_fields(first.total_cost) != 0)}, records.total_cost...);
  visit({"call_items"}, records.call_items...);
  visit({"total_items", Role::sum}, records.total_items...);
  visit({"op", Role::label, Saved::if_set}, records.op...);
  visit({"kernel", Role::label, Saved::if_set}, records.kernel...);
  visit({"output", Role::label, saved_if(first.output.has_value())}, records.output...);
  visit({"attributes", Role::label, Saved::if_set}, records.attributes...);
  visit({"weights_identity", Role::label, Saved::if_set}, records.weights_identity...);
  visit({"problem", Role::label, Saved::if_set}, records.problem...);
  if constexpr (!LAYERPROF_BARE_METAL) {
    visit({"arithmetic"}, records.arithmetic...);
    visit({"sizes", Role::parts, saved_if(first.sizes.calls > 0)}, records.sizes...);
  }
}
// clang-format on

// Whether a field's type is itself a record with a table.
template <class Value>
constexpr bool is_record = std::is_same_v<Value, Cost> || std::is_same_v<Value, TeamFigures> ||
                           std::is_same_v<Value, CounterValues> || std::is_same_v<Value, Build> ||
                           std::is_same_v<Value, SizeSums>;
template <class AnyString>
constexpr bool is_record<EngineRecord<AnyString>> = true;

// How the file spells the values of enums.

constexpr const char* spelling_of(PathKind kind) noexcept {
  if (!LAYERPROF_BARE_METAL && is_kernel(kind))
    return kind == PathKind::kernel ? "kernel" : "graph_kernel";
  switch (kind) {
    case PathKind::step: return "step";
    case PathKind::launch: return "launch";
    case PathKind::adopted: return "adopted";
    case PathKind::async: return "async";
    case PathKind::async_step: return "async_step";
    case PathKind::interval: return "interval";
    case PathKind::duration: return "duration";
    case PathKind::function: return "function";
    case PathKind::other: return "other";
    case PathKind::counter: return "counter";
    default: return "scope";
  }
}

constexpr const char* spelling_of(TrackKind kind) noexcept {
  switch (kind) {
    case TrackKind::stream: return "stream";
    case TrackKind::warps: return "warps";
    case TrackKind::kernels: return "kernels";
    default: return "thread";
  }
}

constexpr const char* spelling_of(Build::Compiler compiler) noexcept {
  return Build{compiler}.compiler_name();
}

constexpr const char* spelling_of(Build::Sanitizer sanitizer) noexcept {
  return Build{{}, 0, false, sanitizer}.sanitizer_name();
}

constexpr const char* spelling_of(Build::Vectors vectors) noexcept {
  switch (vectors) {
    case Build::baseline: return "baseline";
    case Build::avx2_or_dot_product: return "extended";
    case Build::avx512: return "avx512";
    default: return "";
  }
}

constexpr const char* spelling_of(Trait trait) noexcept {
#define LAYERPROF_SPELLING(name) #name,
  constexpr const char* spellings[] = {LAYERPROF_EACH_TRAIT(LAYERPROF_SPELLING)};
#undef LAYERPROF_SPELLING
  return trait < Trait::unknown ? spellings[static_cast<std::size_t>(trait)] : "";
}

constexpr const char* spelling_of(Element element) noexcept {
#define LAYERPROF_SPELLING(name, bytes, elements) #name,
  constexpr const char* spellings[] = {"", LAYERPROF_EACH_DTYPE(LAYERPROF_SPELLING)};
#undef LAYERPROF_SPELLING
  return element < Element::end ? spellings[static_cast<std::size_t>(element)] : "";
}

LAYERPROF_COLD_END
