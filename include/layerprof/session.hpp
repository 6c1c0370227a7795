// SESSION: applies options and environment variables, and reports at its end.
#pragma once

#include <cstdlib>

#include "layerprof/output/table.hpp"
#include "layerprof/output/trace_stream.hpp"
#include "layerprof/profile/measure_peaks.hpp"
#include "layerprof/scope.hpp"
#include "layerprof/session/variables.hpp"

LAYERPROF_NAMESPACE_BEGIN
namespace detail {

LAYERPROF_LAZY
void tell(const std::string& message) {
  write_to_stream(stderr, text_of("layerprof: " + message + '\n'));
}

// Needs no memory.
inline void tell_plainly(const char* line) noexcept { write_to_stream(stderr, text_of(line)); }

// "run.json" becomes "run.4711.json".
LAYERPROF_LAZY
std::string with_process_id(std::string path) {
  if (path.empty() || is_channel(path) || path.find("%p") != std::string::npos) return path;
  const std::size_t last = path.find_last_of("./\\");
  const bool has_extension = last != std::string::npos && path[last] == '.';
  return path.insert(has_extension ? last : path.size(), '.' + integer_text(process_id()));
}

// The work of the outermost session.
template <class Lazy = void>
class SessionRun {
 public:
  SessionRun(Registry& registry, SessionOptions options)
      : registry_(registry), options_(std::move(options)) {
    for (const std::string& message : apply_environment(options_)) tell(message);
    const std::uint32_t first_process_id = registry.session().first_process_id;
    if (first_process_id != 0 && first_process_id != process_id_) set_apart_from_parent();
    for (std::string* path : {&options_.out, &options_.stream, &options_.report_file})
      *path = absolute_path(expanded_path(*path));
    if (options_.out == options_.stream) options_.out.clear();  // the stream has all that it would
    registry.set_limits({options_.max_paths, options_.max_depth, options_.trace_events});
    registry.set_schedule({options_.warmup_steps, options_.sample_every});
    set_device_limits(options_);
    if (!options_.recording) registry.set_recording(false);
    if (Recorder* recorder = attach_this_thread()) recorder->prepare(max_touched_events);
    if (!options_.stream.empty()) stream_ = new BasicTraceStream<Lazy>(&registry, options_.stream);
  }
  ~SessionRun() {
    delete stream_;
    registry_.set_limits({});
    registry_.set_schedule({});
    set_device_limits({});
    if (!options_.recording) registry_.set_recording(true);
  }
  SessionRun(const SessionRun&) = delete;
  SessionRun& operator=(const SessionRun&) = delete;

  bool is_of_this_process() const noexcept { return process_id_ == process_id(); }

  // A failure is told at the end.
  void flush() {
    if (stream_ != nullptr) stream_->flush();
  }

  void finish() {
    const SaveResult streamed = stream_ == nullptr ? SaveResult() : stream_->close();
    if (!options_.report && options_.out.empty() && streamed) return;

    Profile profile = to_profile(read_registry(registry_, {}, WithEvents::yes).profile);
    profile.set_peaks(peaks());
    const SaveResult saved = options_.out.empty() ? SaveResult() : save_out(profile);
    // A run whose file was lost still gets its table.
    if (options_.report || !saved || !streamed) report(profile);
    if (stream_ != nullptr) tell_result(streamed, options_.stream, stream_->overwritten_events());
    const std::uint64_t missing =
        options_.only_missed_steps ? 0 : overwritten_events(ProfileAccess::data(profile));
    if (!options_.out.empty()) tell_result(saved, options_.out, missing);
  }

 private:
  static constexpr std::uint32_t max_touched_events = 1'000'000;  // a larger ring may never fill

  // The parent reports what came before the fork, under the names as they were given.
  void set_apart_from_parent() {
    if (std::exchange(registry_.session().last_process_id, process_id_) != process_id_) {
      registry_.reset();
      registry_.set_recording(true);
      if (Recorder* recorder = attach_this_thread()) recorder->end_left_out_step();
    }
    for (std::string* trace : {&options_.out, &options_.stream}) {
      if (!is_channel(*trace)) continue;
      tell("a forked child writes no trace to " + in_quotes(*trace) +
           ", which its parent may be using; name a file");
      trace->clear();
    }
    for (std::string* path : {&options_.out, &options_.stream, &options_.report_file})
      *path = with_process_id(*path);
  }

  SaveResult save_out(const Profile& profile) const {
    return options_.only_missed_steps ? save_as(only_missed_steps(profile), options_.out)
                                      : save_as(profile, options_.out);
  }

  Peaks peaks() const {
    const bool measures = !options_.peaks && needs_peaks(options_.table);
    return overridden(measures ? measure_peaks() : Peaks(), options_.peaks);
  }

  void set_device_limits(const SessionOptions& options) noexcept {
    registry_.devices().max_launches.store_relaxed(options.cuda_pairs);
    registry_.devices().max_warp_records.store_relaxed(options.warp_records);
  }

  void report(const Profile& profile) const {
    if (options_.report_file.empty()) return print_to(stderr, profile, options_.table);
    OutputFile file(options_.report_file, WriteMode::replace_when_done);
    file.write(text_of(table(profile, options_.table)));
    file.finish();
    if (file.error() == 0) return;
    print_to(stderr, profile, options_.table);
    tell(result_of(file.error(), options_.report_file).message());
  }

  void tell_result(const SaveResult& result, const std::string& path, std::uint64_t dropped) const {
    if (!result) return tell(result.message());
    if (!options_.report) return;
    tell("saved " + in_quotes(path) + "; open it at https://ui.perfetto.dev");
    if (dropped != 0) tell(dropped_events_note(dropped));
  }

  Registry& registry_;
  const std::uint32_t process_id_ = process_id();
  SessionOptions options_;
  BasicTraceStream<Lazy>* stream_ = nullptr;
};

// exit() runs no destructor on the stack, so a handler ends this module's session then.
template <class Lazy>
struct LAYERPROF_PER_MODULE ModuleSession {
  static void start(Registry& registry, const SessionOptions& options) {
    static const bool is_registered = std::atexit(end) == 0;
    static_cast<void>(is_registered);
    const LockedByThread locked(registry.session().lock_holder);
    // A forked child just forgets its parent's.
    run = nullptr;
    registry.session().flush = nullptr;
    run = new SessionRun<Lazy>(registry, options);
    registry.session().flush = [] { completes([] { run->flush(); }); };
  }

  static void end() noexcept {
    Registry* registry = process_registry();
    if (registry == nullptr) return;
    SessionSlot& slot = registry->session();
    if (slot.process_id.load_acquire() != process_id()) return;  // a forked child stays silent
    const ErrnoGuard errno_guard;
    const auto hidden = own_work();
    const LockedByThread locked(slot.lock_holder);
    if (run == nullptr || !run->is_of_this_process()) return;
    if (!locked) return tell_plainly("layerprof: no report, as exit() interrupted the session\n");
    if (!completes([] { run->finish(); }))
      tell_plainly("layerprof: there is not enough memory for the report\n");
    delete run;
    run = nullptr;
    slot.flush = nullptr;
    slot.process_id.store_release(0);
  }

  static inline SessionRun<Lazy>* run = nullptr;  // guarded by the slot's lock
};

// False if this process has one already.
LAYERPROF_LAZY
bool begin_session(const SessionOptions& options) noexcept {
  const ErrnoGuard errno_guard;
  if (Registry* registry = process_registry()) {
    Atomic<std::uint32_t>& owner = registry->session().process_id;
    std::uint32_t earlier = owner.load_acquire();  // 0, or the parent of a forked child
    if (earlier == process_id() || !owner.compare_exchange(earlier, process_id())) return false;
    const auto hidden = own_work();
    if (completes([&] { ModuleSession<Lazy>::start(*registry, options); })) return true;
    owner.store_release(0);
  }
  tell_plainly("layerprof: there is not enough memory for a session\n");
  return false;
}

template <class Lazy = void>
class Session {
 public:
  explicit Session(const SessionOptions& options) noexcept
      : is_outermost_(begin_session<Lazy>(options)) {}
  ~Session() {
    if (is_outermost_) ModuleSession<Lazy>::end();
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

 private:
  const bool is_outermost_;
};

LAYERPROF_LAZY
SessionOptions options_or_default(const SessionOptions& options = {}) { return options; }

}  // namespace detail

inline namespace LAYERPROF_MODE {

// Writes the events recorded since the last call to the session's stream, if it has one. Any thread
// can call it, but as it writes to a file, not one with a deadline.
LAYERPROF_LAZY
void flush_trace() noexcept {
  detail::Registry* registry = detail::registry_if<LAYERPROF_ENABLED>();
  if (registry == nullptr) return;
  detail::SessionSlot& slot = registry->session();
  if (slot.process_id.load_acquire() != detail::process_id()) return;
  const detail::LockedByThread locked(slot.lock_holder);
  if (locked && slot.flush != nullptr) slot.flush();
}

}  // namespace LAYERPROF_MODE
LAYERPROF_NAMESPACE_END

// SESSION() or SESSION(options), in a function or at namespace scope. The outermost one wins.
#if LAYERPROF_ENABLED
#define LAYERPROF_SESSION(...)                           \
  const ::layerprof::detail::Session<> LAYERPROF_UNIQUE( \
      ::layerprof::detail::options_or_default(__VA_ARGS__))
#define LAYERPROF_FLUSH_TRACE() ::layerprof::flush_trace()
#else
#define LAYERPROF_SESSION(...)                   \
  [[maybe_unused]] const bool LAYERPROF_UNIQUE = \
      false && ::layerprof::detail::discard(::layerprof::detail::options_or_default(__VA_ARGS__))
#define LAYERPROF_FLUSH_TRACE() static_cast<void>(0)
#endif
