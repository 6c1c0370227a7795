// The work of a session: it sets the recorders up, and saves and reports on each occasion.
#pragma once

#include "layerprof/base/completes.hpp"
#include "layerprof/cupti/tracer.hpp"
#include "layerprof/output/file/stream.hpp"
#include "layerprof/output/session/variables.hpp"
#include "layerprof/output/session/watch.hpp"
#include "layerprof/profile/measure_peaks.hpp"

LAYERPROF_COLD_BEGIN

inline void tell(const std::string& message) {
  write_to_stream(stderr, text_of(concat({"layerprof: ", message, '\n'})));
}

// Writes a whole line to stderr without allocating, for when memory has run out.
inline void tell_plainly(const char* line) noexcept { write_to_stream(stderr, text_of(line)); }

// "run.json" becomes "run.4711.json".
inline String with_process_id(String path) {
  if (path.empty() || is_channel(path) || path.find("%p") != std::string::npos) return path;
  const std::size_t last = path.find_last_of("./\\");
  const bool has_extension = last != std::string::npos && path[last] == '.';
  return path.insert(has_extension ? last : path.size(), concat({'.', integer_text(process_id())}));
}

// `layerprof run` sets these two for the program. Its session then also saves into that folder,
// every so many seconds or by default each second, and leaves the table to the command.
constexpr const char* run_folder_variable = "_LAYERPROF_RUN_FOLDER";
constexpr const char* run_period_variable = "_LAYERPROF_RUN_EVERY";

// The parts that a session reaches through pointers, so that a program links only those it uses.
struct SessionParts {
  MeasurePeaks measure_peaks;
  // These are null with LAYERPROF_TABLES=0.
  TableCheck check_table = nullptr;
  void (*report)(Registry&, const SessionOptions&, const Peaks&, const LiveSave&) = nullptr;
};

// The outermost session.
class SessionRun {
 public:
  SessionRun(Registry& registry, const SessionOptions& options, const SessionParts& parts)
      : registry_(registry), parts_(parts) {
    options_ = options;  // NOLINT(*-member-initializer): a copy constructor is 1 KB more code
    apply_environment(options_, parts.check_table, tell);
    const std::uint32_t first_process_id = registry.session().first_process_id;
    if (first_process_id != 0 && first_process_id != process_id_) set_apart_from_parent();
    for (std::string* path : {&options_.out, &options_.stream, &options_.report_file})
      *path = absolute_path(expanded_path(*path));
    if (options_.out == options_.stream) options_.out.clear();  // the stream has all that it would
    choose_files();
    registry.set_limits({options_.max_paths, options_.max_depth, options_.trace_events});
    registry.set_schedule({options_.warmup_steps, options_.sample_every});
    registry.watches_scopes().store_relaxed(needs_off_cpu(options_.table));
    registry.engine().split_every.store_relaxed(options_.split_every);
    set_device_limits(options_);
    if (!options_.recording) registry.set_recording(false);
    if (Recorder* recorder = attach_this_thread()) recorder->prepare(max_touched_events);
    if (options_.cuda_timing == CudaTiming::kernels) begin_kernel_timing();
    if (!options_.stream.empty()) stream_ = new StreamWriter(&registry, options_.stream);
    note_other_module();
    if (period_ns_ != 0) SparePages::start_keeping();
  }
  ~SessionRun() {
    SparePages::stop_keeping();
    delete stream_;
    cupti::Tracer::end_session(registry_);
    registry_.set_limits({});
    registry_.set_schedule({});
    registry_.watches_scopes().store_relaxed(false);
    registry_.engine().split_every.store_relaxed(0);
    set_device_limits({});
    if (!options_.recording) registry_.set_recording(true);
  }
  SessionRun(const SessionRun&) = delete;
  SessionRun& operator=(const SessionRun&) = delete;

  bool is_of_this_process() const noexcept { return process_id_ == process_id(); }

  WatchOptions what_to_watch() const noexcept {
    const bool has_outputs = options_.report || stream_ != nullptr || has_file();
    // ThreadSanitizer ends a forked child that starts a thread, if its parent had more than one.
    constexpr bool can_have_thread = LAYERPROF_POSIX && LAYERPROF_BUILD.sanitizer != Build::thread;
    return {options_.on_fatal_signal && has_outputs && can_have_thread, options_.on_signal,
            options_.on_signal || !run_copy_.empty(), period_ns_};
  }

  // An engine that has a thread on each CPU stands still while one of them saves. That is not worth
  // more than a small part of its time, unless the user has chosen the interval.
  bool must_spare_cpus() const noexcept {
    if (!is_period_default_) return false;
    bool has_all = false;
    for (const LiveTrait* trait = registry_.engine().first_trait.load_acquire(); trait != nullptr;
         trait = trait->next)
      has_all |= trait->kind == Trait::threads && trait->number.load_relaxed() >= cpus_;
    return has_all;
  }

  // Flushes the stream. write_outputs() reports any failure.
  void flush() {
    if (stream_ != nullptr) stream_->flush();
  }

  // These occasions take no lock, and only a GPU's driver may use the heap.
  void save_statistics(const Occasion& occasion) {
    const bool is_periodic = occasion.kind == Occasion::periodic;
    const LockedIfFree locked(is_saving_periodically_);
    if (is_periodic && !locked) return;
    // Other threads run on until the process ends, and would leave the rows out of step.
    if (occasion.kind != Occasion::save && *occasion.cause != '\0') registry_.set_recording(false);
    LiveSave save = save_for(occasion);
    save.with_events = WithEvents::no;
    save.wait = is_periodic ? DeviceWait::no : DeviceWait::never;
    const bool is_out_due = is_out_a_file_ && (!is_periodic || options_.save_every > 0);
    save_copy(save);
    const int error = is_out_due ? save_out(save).error : 0;
    if (is_periodic && error != 0 && !std::exchange(has_told_of_failure_, true))
      tell(result_of(error, options_.out).message());
  }

  void save_files(const Occasion& occasion) {
    const LiveSave save = save_for(occasion);
    save_copy(save);
    if (is_out_a_file_ || (!options_.out.empty() && *occasion.cause != '\0')) save_out(save);
  }

  // Where there is no file, or it fails, the profile goes to the temporary folder.
  void save_after_crash(const Occasion& occasion) {
    DraftText text;
    const DraftText::Part scope =
        text.add([&](TextSink& sink) { put_scope_of(sink, occasion.thread); });
    LiveSave save = save_for(occasion);
    save.ending.scope = text[scope];
    const bool is_saved = !run_copy_.empty() && save_copy(save) == 0;
    const std::string* named = nullptr;
    if (!options_.out.empty() && save_out(save).error == 0) named = &options_.out;
    if (!is_saved && named == nullptr) {
      save.path = text_of(crash_file_);
      save.mode = WriteMode::new_and_private;
      if (save_live(registry_, save).error == 0) named = &crash_file_;
    }
    tell_of_crash(save.ending, named, is_saved);
  }

  // The caller holds the session's lock.
  void write_outputs(const Occasion& occasion) {
    const bool is_last = occasion.kind != Occasion::report;
    if (is_last) stop_periodic_saves();
    if (occasion.kind == Occasion::close) {
      if (stream_ != nullptr) stream_->close();
    } else if (!has_reported_) {
      has_reported_ = is_last;
      if (is_last) registry_.session().session_unix_ns = 0;
      if (occasion.kind == Occasion::end) note_other_module();
      save_and_report(occasion, is_last);
    } else if (occasion.kind != Occasion::end) {
      save_files(occasion);  // a signal came during the last report, and replaced its file
    }
  }

 private:
  static constexpr std::uint32_t max_touched_events = 1'000'000;  // a larger ring may never fill

  void stop_periodic_saves() noexcept {
    if (std::exchange(has_stopped_periodic_saves_, true)) return;
    for (bool is_saving = false; !is_saving_periodically_.compare_exchange(is_saving, true);
         is_saving = false)
      pause_briefly();
  }

  void save_and_report(const Occasion& occasion, bool is_last) {
    if (is_last) flush_kernels(registry_.devices(), true);
    SaveResult streamed;
    if (stream_ != nullptr) streamed = is_last ? stream_->close() : stream_->flush();
    if (!options_.report && !has_file() && streamed) return;

    const Peaks cpu_peaks = peaks();
    LiveSave save = save_for(occasion);
    save.peaks = &cpu_peaks;
    const SaveResult copied = result_of(save_copy(save), run_copy_);
    const LiveSaveResult out = options_.out.empty() ? LiveSaveResult{} : save_out(save);
    const SaveResult saved = result_of(out.error, options_.out);
    if (!is_last && !run_copy_.empty()) leave_mark(concat({run_copy_, ".asked"}));

    // A run whose file was lost still gets its table.
    const bool is_lost = run_copy_.empty() ? !saved || !streamed : !copied;
    const bool wants_table = options_.report || is_lost;
    if (wants_table && parts_.report != nullptr)
      parts_.report(registry_, options_, cpu_peaks, save);
    if (stream_ != nullptr) tell_result(streamed, options_.stream, stream_->overwritten_events());
    if (!options_.out.empty()) tell_result(saved, options_.out, out.overwritten_events);
    if (!copied) tell(copied.message());
    if (wants_table && parts_.report == nullptr) {
      const bool has_out = saved && !options_.out.empty();
      tell_of_no_table(has_out ? options_.out : streamed ? options_.stream : String());
    }
  }

  bool has_file() const noexcept { return !options_.out.empty() || !run_copy_.empty(); }

  // An empty file, by which the command knows that something has happened.
  static void leave_mark(const String& path) {
    const OutputFile mark(text_of(path), WriteMode::in_place);
  }

  void choose_files() {
    is_out_a_file_ = !options_.out.empty() && !is_channel(options_.out);
    SessionSlot& slot = registry_.session();
    if (slot.session_unix_ns == 0) slot.session_unix_ns = unix_time_ns();
    if (slot.first_session_unix_ns == 0) slot.first_session_unix_ns = slot.session_unix_ns;
    const String name =
        concat({integer_text(process_id_), '-', integer_text(slot.first_session_unix_ns)});
    const String temporary = environment_text("TMPDIR");
    crash_file_ = absolute_path(
        concat({temporary.empty() ? "/tmp" : temporary, "/layerprof-", name, ".json"}));

    double seconds = is_out_a_file_ ? options_.save_every : 0;
    if (const String folder = environment_text(run_folder_variable); !folder.empty()) {
      run_copy_ = concat({folder, '/', name, '.', integer_text(slot.session_unix_ns), ".json"});
      leave_mark(concat({folder, "/began_session"}));
      options_.report = options_.report && !options_.report_file.empty();
      const Text period = environment_value(run_period_variable);
      const double run_seconds = period.size == 0 ? 1 : decimal_number(period);
      is_period_default_ = period.size == 0 && seconds <= 0;
      if (run_seconds > 0 && (seconds <= 0 || run_seconds < seconds)) seconds = run_seconds;
    } else if (options_.save_every > 0 && !is_out_a_file_) {
      tell("ignoring save_every, as it needs a file in `out`, or LAYERPROF_OUT");
    }
    constexpr double most_seconds = 1e9;
    if (seconds > 0) period_ns_ = 1 + rounded(smaller(seconds, most_seconds) * 1e9);
  }

  LAYERPROF_NOINLINE LiveSave save_for(const Occasion& occasion) const noexcept {
    const Occasion::Kind kind = occasion.kind;
    LiveSave save{{}, DeviceWait::yes, false, &options_.peaks, &options_.gpu_peaks};
    if (*occasion.cause != '\0' || kind == Occasion::save) save.wait = DeviceWait::briefly;
    if (kind == Occasion::crash) save.wait = DeviceWait::never;
    save.ending.cause = text_of(occasion.cause);
    save.ending.is_interim = kind == Occasion::periodic || kind == Occasion::report ||
                             (kind == Occasion::save && save.ending.cause.size == 0);
    return save;
  }

  // Gives errno, or 0.
  LAYERPROF_NOINLINE int save_copy(LiveSave save) const {
    save.path = text_of(run_copy_);
    return run_copy_.empty() ? 0 : save_live(registry_, save).error;
  }

  LAYERPROF_NOINLINE LiveSaveResult save_out(LiveSave save) const {
    save.path = text_of(options_.out);
    save.only_missed_steps = options_.only_missed_steps;
    if (options_.save_every > 0) save.mode = WriteMode::replace_durably;
    return save_live(registry_, save);
  }

  // The thread waits in its handler, so its scopes stand still.
  void put_scope_of(TextSink& sink, const ThreadIdentity& thread) const {
    const Recorder* recorder = registry_.recorder_of(thread);
    if (recorder == nullptr || recorder->current_node().kind == PathKind::root) return;
    const char* separator = "";
    for_each_row_of(recorder->current_node(), nullptr, [&](const Node& row) {
      sink.put(std::exchange(separator, "/"));
      sink.put(row.hashed_name().text);
      put_index(sink, place_of(row).index);
    });
  }

  // With no stream, whose lock the crashed thread may hold.
  static void tell_of_crash([[maybe_unused]] const EndingRecord<Text>& ending,
                            [[maybe_unused]] const std::string* saved_path,
                            [[maybe_unused]] bool has_copy) {
#if LAYERPROF_POSIX
    DraftText text;
    const DraftText::Part line = text.add([&](TextSink& sink) {
      sink.put("layerprof: ");
      sink.put(ending.cause);
      sink.put(ending.scope.size == 0 ? " outside any scope" : " in ");
      put_escaped(sink, ending.scope);
      if (saved_path == nullptr) return sink.put(has_copy ? "\n" : "; no profile could be saved\n");
      sink.put("; saved \"");
      put_escaped(sink, text_of(*saved_path));
      sink.put("\"\n");
    });
    write_to_descriptor(STDERR_FILENO, text[line]);
#endif
  }

  void note_other_module() {
    const char* path = find_other_module();
    if (path == nullptr) return;
    const String remark = concat({in_quotes(*path == '\0' ? program_name() : path),
                                  " has another release of layerprof, or other settings, so its "
                                  "scopes are in a profile of their own."});
    registry_.session().other_module.store_release(registry_.intern({text_of(remark), 0}));
  }

  // A forked child starts an empty profile, and adds its process id to file names. The parent
  // reports what came before the fork.
  void set_apart_from_parent() {
    if (std::exchange(registry_.session().last_process_id, process_id_) != process_id_) {
      registry_.reset();
      registry_.set_recording(true);
      if (Recorder* recorder = attach_this_thread()) recorder->end_skipped_span();
    }
    for (std::string* trace : {&options_.out, &options_.stream}) {
      if (!is_channel(*trace)) continue;
      tell(concat({"a forked child writes no trace to ", in_quotes(*trace),
                   ", which its parent may be using; name a file"}));
      trace->clear();
    }
    for (std::string* path : {&options_.out, &options_.stream, &options_.report_file})
      *path = with_process_id(*path);
  }

  // A table says for itself why that has failed.
  void begin_kernel_timing() {
    const String problem = cupti::Tracer::begin_session(registry_);
    if (!problem.empty() && (!options_.report || parts_.report == nullptr)) tell(problem);
  }

  Peaks peaks() const {
    const bool measures = !options_.peaks && needs_peaks(options_.table);
    Peaks known = measures ? parts_.measure_peaks() : Peaks();
    override_peaks(known, options_.peaks);
    return known;
  }

  void set_device_limits(const SessionOptions& options) noexcept {
    registry_.devices().max_launches.store_relaxed(options.cuda_pairs);
    registry_.devices().max_warp_records.store_relaxed(options.warp_records);
  }

  static void tell_of_no_table(const std::string& saved_path) {
    tell(concat({"no table, as this program was built with LAYERPROF_TABLES=0; ",
                 saved_path.empty()
                     ? "save a file with LAYERPROF_OUT, and `layerprof report` prints it"
                     : concat({"`layerprof report ", in_quotes(saved_path), "` prints it"})}));
  }

  void tell_result(const SaveResult& result, const std::string& path, std::uint64_t dropped) const {
    if (!result) return tell(result.message());
    if (!options_.report) return;
    tell(concat({"saved ", in_quotes(path), "; open it at https://ui.perfetto.dev"}));
    if (dropped != 0) tell(dropped_events_note(dropped));
  }

  Registry& registry_;
  const std::uint32_t process_id_ = process_id();
  SessionOptions options_;
  const SessionParts parts_;
  StreamWriter* stream_ = nullptr;
  String run_copy_;    // the file for `layerprof run`; empty without that
  String crash_file_;  // for when there is no other
  bool is_out_a_file_ = false;
  std::uint64_t period_ns_ = 0;
  bool is_period_default_ = false;
  const std::uint64_t cpus_ = usable_cpus();

  Atomic<bool> is_saving_periodically_{false};  // the last report takes it for good
  bool has_stopped_periodic_saves_ = false;
  bool has_told_of_failure_ = false;
  bool has_reported_ = false;
};

LAYERPROF_COLD_END
