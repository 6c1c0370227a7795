#include "read/other_formats.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "patterns.hpp"
#include "traces/reader.hpp"

namespace cli {
namespace {

constexpr std::string_view sqlite_mark{"SQLite format 3\0", 16};

constexpr const char* on_xplane =
    "it is an xplane.pb of XLA's profiler; read the *.trace.json.gz beside it, which JAX writes "
    "with jax.profiler.trace(create_perfetto_trace=True)";
constexpr const char* on_perfetto =
    "it is a trace in Perfetto's protobuf; `traceconv json FILE trace.json` makes one that "
    "layerprof reads";

// XLA's file and Perfetto's are both a list of messages in field 1. Takes the field's tag and
// length from `bytes`, and returns the length, or 0 if there is no such field.
std::uint64_t take_message_length(std::string_view& bytes) {
  constexpr std::size_t most_length_bytes = 5;
  if (bytes.empty() || bytes[0] != '\x0A') return 0;
  std::uint64_t length = 0;
  for (std::size_t i = 1; i < bytes.size() && i <= most_length_bytes; ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    length |= std::uint64_t{byte & 0x7FU} << 7 * (i - 1);
    if (byte >= 0x80) continue;
    bytes.remove_prefix(i + 1);
    return length;
  }
  return 0;
}

// A plane has its name near its start, in field 2.
bool is_xplane(std::string_view bytes) {
  return take_message_length(bytes) != 0 &&
         is_any_of(std::string(bytes.substr(0, 24)), "*\x12?/host:*|*\x12?/device:*");
}

// Text with blank lines can look like such a list too, but has no control characters.
bool is_perfetto_trace(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 256);
  if (std::none_of(start.begin(), start.end(), [](unsigned char byte) { return byte < '\t'; }))
    return false;
  constexpr int enough_packets = 3;
  for (int packet = 0; packet < enough_packets && !bytes.empty(); ++packet) {
    const std::uint64_t length = take_message_length(bytes);
    if (length == 0 || length > bytes.size()) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

}  // namespace

bool is_sqlite_file(const std::string& path) {
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(sqlite_mark.size(), ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), sqlite_mark.size());
  return start == sqlite_mark;
}

void refuse_other_format(std::string_view start) {
  if (start.substr(0, sqlite_mark.size()) == sqlite_mark)
    throw Failure("it is a SQLite database, which must be a file of its own and not compressed");
  if (start.rfind("NVIDIA Tegra Profiler Report", 0) == 0)
    throw Failure(
        "it is a report of Nsight Systems; `nsys export --type sqlite FILE` makes one that "
        "layerprof reads");
  if (is_xplane(start)) throw Failure(on_xplane);
  if (is_perfetto_trace(start)) throw Failure(on_perfetto);

  std::string json(start.substr(0, 200));
  json.erase(std::remove_if(json.begin(), json.end(), lp::is_space), json.end());
  if (is_any_of(json, R"({"rocprofiler-sdk-tool":*)"))
    throw Failure(std::string("it is the JSON of rocprofv3; ") + how_to_trace_rocm);
  if (is_any_of(json, R"([{"startEnqMs":*|[{"startInMs":*|[{"startH2dMs":*)"))
    throw Failure(
        "it is from `trtexec --exportTimes`, which has no layers; `trtexec --exportProfile=FILE "
        "--separateProfileRun` writes those");
}

void refuse_other_extension(const std::string& path) {
  if (is_any_of(path, "*.qdstrm"))
    throw Failure(
        "it is a raw stream of Nsight Systems; its QdstrmImporter makes a report of it, and `nsys "
        "export --type sqlite` then one that layerprof reads");
  if (is_any_of(path, "*.xplane.pb")) throw Failure(on_xplane);
}

}  // namespace cli
