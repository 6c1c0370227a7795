// The table of NVTX's ranges, with the names of their domains, categories and threads.
#include <set>

#include "traces/nsight/export.hpp"
#include "traces/pytorch_costs.hpp"

namespace cli::nsight {
namespace {

enum NvtxColumn {
  nvtx_type = 2,
  nvtx_thread,
  nvtx_end_thread,
  nvtx_domain,
  nvtx_category,
  nvtx_text,
  nvtx_text_id
};

// Values of eventType. A range that was never ended can keep the type of its beginning.
enum NvtxType {
  category_name = 33,
  mark = 34,
  push = 35,
  start = 37,
  thread_name = 39,
  push_and_pop = 59,
  start_and_end = 60,
  domain_name = 75
};

// PyTorch's emit_nvtx() writes "aten::mm, seq = 4, op_id = 9, sizes = [[2, 3], [3, 4]], ...", and
// the numbers differ in each call.
struct RangeText {
  explicit RangeText(std::string_view text) {
    name = text.substr(0, std::min(text.find(", seq = "), text.find(", op_id = ")));
    is_from_pytorch = name.size() != text.size();
    constexpr std::string_view key = ", sizes = ";
    const std::size_t found = text.find(key, name.size());
    if (found == std::string_view::npos) return;
    sizes = text.substr(found + key.size());
    sizes = sizes.substr(0, sizes.find(", input_op_ids"));
  }

  std::string_view name;
  std::string_view sizes;
  bool is_from_pytorch;
};

class RangeReader {
 public:
  explicit RangeReader(Export& file) : file_(file) {}

  void read() {
    const std::vector<std::string> columns{"start",     "end",          "eventType",
                                           "globalTid", "endGlobalTid", "domainId",
                                           "category",  "text",         "textId"};
    file_.database.for_each_row("NVTX_EVENTS", columns, [this](const Row& row) { add_name(row); });
    const auto first = static_cast<std::ptrdiff_t>(file_.trace.events.size());
    file_.database.for_each_row("NVTX_EVENTS", columns, [this](const Row& row) { add_range(row); });
    file_.end_table();
    if (!started_kinds_.empty()) find_async_ranges(first);
    if (marks_ != 0)
      file_.remarks.push_back(
          "Left out, as they take no time: " + lp::counted(marks_, "NVTX mark") + '.');
  }

 private:
  using Domain = std::pair<std::int64_t, std::int64_t>;  // each process numbers its own

  static Domain domain_of(const Row& row) {
    return {process_of(row.integer(nvtx_thread)), row.integer(nvtx_domain)};
  }

  // A registered string has only its number here.
  std::string text_of(const Row& row) const {
    return row.is_null(nvtx_text) ? file_.string_numbered(row.integer(nvtx_text_id))
                                  : std::string(row.text(nvtx_text));
  }

  void add_name(const Row& row) {
    switch (row.integer(nvtx_type)) {
      case domain_name: domains_[domain_of(row)] = text_of(row); break;
      case category_name:
        if (text_of(row) == "step") steps_.insert({domain_of(row), row.integer(nvtx_category)});
        break;
      case thread_name:
        file_.trace.lanes[file_.lane_of(row.integer(nvtx_thread))].name = text_of(row);
        break;
      case mark: ++marks_; break;
      default: break;
    }
  }

  void add_range(const Row& row) {
    const std::int64_t type = row.integer(nvtx_type);
    const bool is_started = type == start || type == start_and_end;
    if (!is_started && type != push && type != push_and_pop) return;
    std::optional<TraceEvent> event = file_.event_in(row);
    if (!event) return;

    const RangeText text(row.text(nvtx_text));
    key_.assign(text.name).append(text.sizes);
    const std::uint32_t lane = file_.lane_of(row.integer(nvtx_thread));
    event->kind = file_.kind_for({is_started ? 1 : 0, row.integer(nvtx_domain),
                                  row.integer(nvtx_category), row.integer(nvtx_text_id)},
                                 key_, lane, [&] { return meaning_of(row, lane); });
    file_.trace.events.push_back(*event);
    if (!is_started) return;

    started_kinds_.insert(event->kind);
    const bool moves = row.integer(nvtx_end_thread) != 0 &&
                       row.integer(nvtx_end_thread) != row.integer(nvtx_thread);
    if (moves || domains_[domain_of(row)] == own_domain) make_async(event->kind);
  }

  Meaning meaning_of(const Row& row, std::uint32_t lane) {
    const std::string whole = text_of(row);
    const RangeText text(whole);
    Meaning meaning{Role::scope, std::string(text.name)};
    const std::string& domain = domains_[domain_of(row)];
    if (domain == own_domain) {
      split_off_index(meaning);
    } else if (!domain.empty()) {
      meaning.name = domain + ':' + meaning.name;
    }
    if (text.is_from_pytorch && lp::mentions(meaning.name, "aten::*")) {
      meaning.role = Role::op;
      meaning.details.op = meaning.name;
    }
    for (const Json& sizes : text.sizes.empty() ? Json() : parsed(text.sizes)) {
      if (shape_in(sizes).rank() != 0) add_input(meaning.details, shape_in(sizes));
    }
    file_.trace.lanes[lane].is_worker |=
        text.is_from_pytorch && pytorch::is_backward_operator(meaning.name);
    if (steps_.count({domain_of(row), row.integer(nvtx_category)}) != 0) meaning.role = Role::step;
    meaning.takes_workers = meaning.role != Role::op;
    return meaning;
  }

  void make_async(std::uint32_t kind) {
    if (started_kinds_.count(kind) == 0) return;
    file_.meanings[kind].role = Role::async;
    file_.trace.kinds[kind].phase = 'b';
  }

  // Programs use a start and an end both for plain scopes, and for requests that overlap. Ranges of
  // one name are scopes if each nests with the rest of its thread's.
  void find_async_ranges(std::ptrdiff_t first) {
    Trace& trace = file_.trace;
    const auto order = [&trace](const TraceEvent& range) {
      return std::tuple(trace.kinds[range.kind].lane, range.begin_ns, -range.duration_ns);
    };
    std::stable_sort(trace.events.begin() + first, trace.events.end(),
                     [&](const TraceEvent& a, const TraceEvent& b) { return order(a) < order(b); });
    std::vector<const TraceEvent*> open;
    for (auto range = trace.events.begin() + first; range != trace.events.end(); ++range) {
      const auto is_past = [&](const TraceEvent* earlier) {
        const EventKind& kind = trace.kinds[earlier->kind];
        return kind.is_async() || kind.lane != trace.kinds[range->kind].lane ||
               earlier->end_ns() <= range->begin_ns;
      };
      open.erase(std::remove_if(open.begin(), open.end(), is_past), open.end());
      if (trace.kinds[range->kind].is_async()) continue;
      for (const TraceEvent* outer : open) {
        if (range->end_ns() <= outer->end_ns() && range->kind != outer->kind) continue;
        make_async(outer->kind);
        make_async(range->kind);
      }
      open.push_back(&*range);
      refuse_deep_calls(open.size());
    }
  }

  static constexpr const char* own_domain = "layerprof";

  Export& file_;
  std::map<Domain, std::string> domains_;
  std::set<std::pair<Domain, std::int64_t>> steps_;  // the categories that are named so
  std::set<std::uint32_t> started_kinds_;            // and not pushed
  std::uint64_t marks_ = 0;
  std::string key_;
};

}  // namespace

void read_nvtx(Export& file) { RangeReader(file).read(); }

}  // namespace cli::nsight
