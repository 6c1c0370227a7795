#include "reader.hpp"

#include <layerprof/base/settings.hpp>

#include <memory>
#include <optional>

#include "aggregate.hpp"
#include "saved_profile.hpp"
#include "splitter.hpp"

namespace cli {
namespace {

struct Contents {
  Found found = Found::nothing;
  std::optional<Statistics> statistics;
  std::uint64_t base_unix_ns = 0;
};

enum class OwnEvents { keep, skip };

Contents read_once(const Source& source, EventList& list, OwnEvents own_events) {
  Contents contents;
  TraceVisitor visitor;
  visitor.on_event = [&list, own_events](const std::string& json) {
    if (own_events == OwnEvents::keep || !list.is_own()) list.add(json);
  };
  visitor.on_member = [&contents](const std::string& key, const std::string& json) {
    if (key == "layerprof" && json[0] == '{') contents.statistics = read_statistics(json);
    if (key == "baseTimeNanoseconds")
      contents.base_unix_ns = lp::whole_number(lp::text_of(json)).value();
  };
  contents.found = split_trace(decoded(source), visitor);
  if (contents.found == Found::nothing) throw Failure("it is empty");
  if (contents.found == Found::no_trace)
    throw Failure("it holds neither a layerprof profile nor a Chrome trace");
  list.pair_ends();
  return contents;
}

}  // namespace

// layerprof's own events seldom matter, as the statistics come last. If those turn out to be
// missing, it reads again.
Loaded read_profile(const std::function<Source()>& open, bool can_open_again,
                    const ReadOptions& options) {
  const bool skips = can_open_again && !options.needs_events;
  EventList list(options.max_events);
  Contents contents = read_once(open(), list, skips ? OwnEvents::skip : OwnEvents::keep);
  if (can_open_again && list.is_own() && (skips || !contents.statistics)) {
    list = EventList(SIZE_MAX);
    if (!contents.statistics) contents = read_once(open(), list, OwnEvents::keep);
  }

  Loaded loaded;
  if (list.unreadable != 0)
    loaded.warnings.push_back("left out " + lp::counted(list.unreadable, "event") +
                              " with bad JSON, a bad time or no end");
  if (contents.statistics) {
    if (options.needs_events) add_events(*contents.statistics, list);
    if (options.needs_events && list.dropped != 0)
      loaded.warnings.push_back("left out its first " + lp::counted(list.dropped, "event") +
                                "; see --max-events");
    data_of(loaded.profile) = std::move(contents.statistics->profile);
    return loaded;
  }

  const bool is_cut = contents.found == Found::part_of_a_trace;
  if (list.events.empty())
    throw Failure(is_cut ? "it is cut short before its first call" : "its trace has no calls");
  const std::string source = "these figures come from " + lp::counted(list.events.size(), "event");
  if (is_cut) {
    loaded.warnings.push_back("it is cut short; " + source + " before the cut");
  } else if (list.kinds[list.events[0].kind].variant_id != lp::none) {
    loaded.warnings.push_back("it has no statistics; " + source);
  }
  if (list.dropped != 0)
    loaded.warnings.push_back("left out its first " + lp::counted(list.dropped, "event") +
                              "; name the file to have them all");
  data_of(loaded.profile) = aggregate(std::move(list), contents.base_unix_ns);
  return loaded;
}

Profile load(const std::string& path, const ReadOptions& options) {
  const std::string name = path == "-" ? "standard input" : lp::printable(path);
  try {
    auto file = std::make_unique<InputFile>(path);
    bool is_unread = true;
    const auto open = [&]() -> Source {
      if (!std::exchange(is_unread, false)) file = std::make_unique<InputFile>(path);
      return [&file] { return file->next(); };
    };
    Loaded loaded = read_profile(open, file->can_be_read_again(), options);
    file.reset();
    for (const std::string& warning : loaded.warnings)
      static_cast<void>(std::fprintf(stderr, "layerprof: %s: %s\n", name.c_str(), warning.c_str()));
    return std::move(loaded.profile);
  } catch (const Failure& failure) {
    throw Failure(name + ": " + failure.what());
  }
}

}  // namespace cli
