#include "events.hpp"

#include <layerprof/base/settings.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

namespace cli {
namespace {

constexpr double most_us = 4e15;  // the year 2096, so that two can be added in nanoseconds

// From plain digits: a double cannot hold a wall time in nanoseconds.
std::optional<std::int64_t> exact_ns_in(std::string_view microseconds) {
  const std::string_view whole = microseconds.substr(0, microseconds.find('.'));
  const std::string_view fraction =
      microseconds.substr(lp::smaller(whole.size() + 1, microseconds.size()));
  const auto is_digits = [](std::string_view text) {
    return std::all_of(text.begin(), text.end(), [](char c) { return c >= '0' && c <= '9'; });
  };
  if (whole.empty() || whole.size() > 16 || !is_digits(whole) || !is_digits(fraction)) return {};
  std::int64_t ns = 0;
  for (const char digit : whole) ns = ns * 10 + (digit - '0');
  if (static_cast<double>(ns) >= most_us) return {};
  const auto decimal = [fraction](std::size_t place) {
    return place < fraction.size() ? fraction[place] - '0' : 0;
  };
  for (std::size_t place = 0; place < 3; ++place) ns = ns * 10 + decimal(place);
  return ns + (decimal(3) >= 5 ? 1 : 0);
}

std::optional<std::int64_t> ns_in(const std::string& microseconds) {
  if (const std::optional<std::int64_t> ns = exact_ns_in(microseconds)) return ns;
  char* end = nullptr;
  const double value = std::strtod(microseconds.c_str(), &end);
  if (end == microseconds.c_str() || !(std::abs(value) < most_us)) return {};
  return std::llround(value * 1000);
}

// "1x12x23x23"
layerprof::Shape shape_in(lp::Text text) {
  layerprof::Shape shape;
  lp::for_each_part(text, 'x', [&shape](lp::Text size) {
    const layerprof::Count count = lp::whole_number(size);
    shape = count.has_value() ? shape.appended(count.value()) : layerprof::Shape::unknown();
  });
  return text.size == 0 ? layerprof::Shape::unknown() : shape;
}

}  // namespace

// The members that matter, as text. It takes them straight from the parser, with no tree between.
struct EventList::Fields : nlohmann::json_sax<nlohmann::json> {
  std::string phase, name, category, process, thread, begin_us, duration_us, id, variant_id, kept,
      from_track, from_us;
  std::string op, kernel, macs, other_ops, flops, bytes, params, items, inputs, output, value, open,
      new_name;

  using Member = std::string Fields::*;

  // Null for an argument that no table shows.
  static Member argument_named(std::string_view key) {
    static constexpr std::pair<std::string_view, Member> arguments[] = {
        {"op", &Fields::op},         {"op_name", &Fields::op},
        {"kernel", &Fields::kernel}, {"provider", &Fields::kernel},
        {"macs", &Fields::macs},     {"other_ops", &Fields::other_ops},
        {"flops", &Fields::flops},   {"bytes", &Fields::bytes},
        {"params", &Fields::params}, {"items", &Fields::items},
        {"inputs", &Fields::inputs}, {"Input Dims", &Fields::inputs},
        {"output", &Fields::output}, {"value", &Fields::value},
        {"open", &Fields::open},     {"name", &Fields::new_name}};
    for (const auto& [known, member] : arguments) {
      if (key == known) return member;
    }
    return nullptr;
  }

  bool key(std::string& key) override {
    if (depth_ == 1) {
      member_ = key;
      target_ = find(key, {{"ts", &begin_us},
                           {"dur", &duration_us},
                           {"ph", &phase},
                           {"pid", &process},
                           {"tid", &thread},
                           {"name", &name},
                           {"v", &variant_id},
                           {"cat", &category},
                           {"id", &id},
                           {"kept", &kept},
                           {"from", &from_track}});
    } else if (depth_ == 2 && member_ == "args") {
      const Member member = argument_named(key);
      target_ = member == nullptr ? nullptr : &(this->*member);
    } else {
      target_ = nullptr;
    }
    return true;
  }

  bool string(std::string& text) override { return put(text); }
  bool boolean(bool flag) override { return put(flag ? "1" : ""); }
  bool number_integer(std::int64_t number) override { return put(std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) override { return put(std::to_string(number)); }
  bool number_float(double /*number*/, const std::string& text) override {
    // Some writers spell each count and size with a point.
    const std::size_t point = text.rfind(".0");
    return put(depth_ > 1 && point + 2 == text.size() ? text.substr(0, point) : text);
  }
  bool null() override { return true; }
  bool binary(binary_t& /*bytes*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return ++depth_ != 0; }
  bool start_array(std::size_t /*size*/) override { return ++depth_ != 0; }
  bool end_object() override { return depth_-- != 0; }
  bool end_array() override {
    if (target_ == &inputs && depth_ == 4)
      inputs += ',';  // PyTorch's [[1, 3], [8]] becomes "1x3x,8x,"
    return depth_-- != 0;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  lp::VariantData details() const {
    const auto count = [](const std::string& text) { return lp::whole_number(lp::text_of(text)); };
    lp::VariantData details;
    details.op = op.empty() && category == "cpu_op" ? name : op;
    details.kernel = kernel;
    details.call_cost = {count(macs), count(other_ops) + count(flops), count(bytes), count(params)};
    details.call_items = count(items);
    details.output = shape_in(lp::text_of(output));
    lp::for_each_part(lp::text_of(inputs), ',', [&details](lp::Text shape) {
      if (details.input_count < lp::max_shown_inputs)
        details.inputs[details.input_count++] = shape_in(shape);
    });
    return details;
  }

 private:
  static std::string* find(
      std::string_view key,
      std::initializer_list<std::pair<std::string_view, std::string*>> members) {
    for (const auto& [known, member] : members) {
      if (key == known) return member;
    }
    return nullptr;
  }

  bool put(const std::string& text) {
    if (target_ == &inputs && depth_ == 4) {
      inputs += text + 'x';
    } else if (target_ != nullptr) {
      *target_ = text;
      target_ = target_ == &from_track ? &from_us : nullptr;
    }
    return true;
  }

  int depth_ = 0;
  std::string member_;  // of the event, that the parser is in
  std::string* target_ = nullptr;
};

void EventList::add(const std::string& json) {
  skeleton_.read(json, [](std::string_view key) { return Fields::argument_named(key) != nullptr; });
  if (!try_add_known_call()) parse_and_add(json);
}

bool EventList::try_add_known_call() {
  const auto known = known_calls_.find(skeleton_.text);
  if (known == known_calls_.end()) return false;
  const std::optional<std::int64_t> begin_ns = exact_ns_in(skeleton_.begin_us);
  const std::optional<std::int64_t> duration_ns = exact_ns_in(skeleton_.duration_us);
  if (!begin_ns || !duration_ns) return false;
  TraceEvent event = known->second;
  event.begin_ns = *begin_ns;
  event.payload = *duration_ns;
  keep(event);
  return true;
}

void EventList::remember_skeleton(const Fields& fields, const TraceEvent& event) {
  constexpr std::size_t most_skeletons = 20'000;
  constexpr std::size_t longest_skeleton = 2000;
  if (fields.phase != "X" || !fields.from_us.empty() || skeleton_.text.size() > longest_skeleton ||
      fields.begin_us != skeleton_.begin_us || fields.duration_us != skeleton_.duration_us)
    return;
  if (known_calls_.size() == most_skeletons) known_calls_.clear();
  known_calls_.emplace(skeleton_.text, event);
}

void EventList::parse_and_add(const std::string& json) {
  Fields fields;
  if (!nlohmann::json::sax_parse(json, &fields)) return static_cast<void>(++unreadable);
  const char phase = fields.phase.size() == 1 ? fields.phase[0] : '?';
  if (phase == 'M' && fields.name == "thread_name") lanes[lane_of(fields)].name = fields.new_name;
  if (phase == 'M' && fields.name == "process_name" && program.empty()) program = fields.new_name;

  // PyTorch's "Trace" is the profiler's own span.
  const char* wanted_phases = fields.variant_id.empty() ? "XBE" : "XCbe";
  if (phase == '\0' || std::strchr(wanted_phases, phase) == nullptr || fields.category == "Trace")
    return;

  const std::optional<std::int64_t> begin_ns = ns_in(fields.begin_us);
  const std::optional<std::int64_t> duration_ns = phase == 'X' ? ns_in(fields.duration_us) : 0;
  if (!begin_ns || !duration_ns || *duration_ns < 0) return static_cast<void>(++unreadable);

  TraceEvent event{*begin_ns, *duration_ns, 0, 0, lane_of(fields)};
  if (phase == 'E' || phase == 'e') {
    ends_.push_back({pairing_of(fields, event), event, true});
    if (phase == 'e' && ends_.size() > max_own_events_) pair_ends();
    return;
  }
  event.kind = kind_of(fields);
  remember_skeleton(fields, event);
  if (!fields.from_us.empty()) {
    event.from_track =
        static_cast<std::uint32_t>(lp::whole_number(lp::text_of(fields.from_track)).value());
    event.from_ns = ns_in(fields.from_us).value_or(0);
  }
  if (phase == 'C')
    event.payload = lp::bit_cast<std::int64_t>(std::strtod(fields.value.c_str(), nullptr));
  phase == 'B' || phase == 'b' ? ends_.push_back({pairing_of(fields, event), event, false})
                               : keep(event);
}

std::uint32_t EventList::lane_of(const Fields& fields) {
  key_.assign(fields.process).append(1, '\0').append(fields.thread);
  const auto [place, is_new] =
      lane_numbers_.try_emplace(key_, static_cast<std::uint32_t>(lanes.size()));
  if (is_new) lanes.push_back({fields.process, fields.thread});
  return place->second;
}

std::uint32_t EventList::kind_of(const Fields& fields) {
  key_.clear();
  for (const std::string* part :
       {&fields.phase, &fields.name, &fields.category, &fields.variant_id, &fields.open,
        &fields.kept, &fields.op, &fields.kernel, &fields.macs, &fields.other_ops, &fields.flops,
        &fields.bytes, &fields.params, &fields.items, &fields.inputs, &fields.output}) {
    key_.append(*part).append(1, '\0');
  }
  const auto [place, is_new] =
      kind_numbers_.try_emplace(key_, static_cast<std::uint32_t>(kinds.size()));
  if (is_new) {
    const layerprof::Count id = lp::whole_number(lp::text_of(fields.variant_id));
    kinds.push_back({fields.name, fields.category,
                     id.has_value() ? static_cast<std::uint32_t>(id.value()) : lp::none,
                     fields.phase == "C", !fields.open.empty(), fields.phase == "b",
                     !fields.kept.empty(), fields.details()});
  }
  return place->second;
}

// An async span by its id, and any other by its lane.
std::uint64_t EventList::pairing_of(const Fields& fields, const TraceEvent& event) {
  return fields.variant_id.empty() ? event.lane : lp::hash_of(lp::text_of(fields.id));
}

void EventList::pair_ends() {
  std::stable_sort(ends_.begin(), ends_.end(),
                   [](const End& a, const End& b) { return a.event.begin_ns < b.event.begin_ns; });
  std::unordered_map<std::uint64_t, std::vector<TraceEvent*>> begun;
  for (End& end : ends_) {
    std::vector<TraceEvent*>& open = begun[end.pairing];
    if (!end.is_last) {
      end.event.payload = -1;
      open.push_back(&end.event);
    } else if (!open.empty()) {
      open.back()->payload = end.event.begin_ns - open.back()->begin_ns;
      open.pop_back();
    }
  }
  // In the order that they began, which tells the outer of two that take as long.
  for (const End& end : std::exchange(ends_, {})) {
    if (!end.is_last) end.event.payload < 0 ? static_cast<void>(++unreadable) : keep(end.event);
  }
}

void EventList::keep(const TraceEvent& event) {
  events.push_back(event);
  if (events.size() <= max_own_events_ || kinds[event.kind].variant_id == lp::none) return;
  events.pop_front();
  ++dropped;
}

}  // namespace cli
