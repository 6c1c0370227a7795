// libcupti.so.13.
#include <cstring>
#include <utility>

#include "cupti/stand_in.hpp"

using stand_in::called;
using stand_in::State;
using stand_in::state;

namespace {

void require_no_buffer_callback() {
  if (state().is_in_buffer_callback)
    state().violations.emplace_back("this deadlocks in a callback");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::uint32_t cuptiGetVersion(std::uint32_t* version) {
  *version = state().version;
  return called("cuptiGetVersion");
}

std::uint32_t cuptiGetTimestamp(std::uint64_t* ns) {
  *ns = state().now_ns;
  return called("cuptiGetTimestamp");
}

std::uint32_t cuptiSubscribe(void** subscriber, decltype(State::callback) callback, void* user) {
  if (const std::uint32_t error = called("cuptiSubscribe")) return error;
  if (state().callback != nullptr) return 39;
  state().callback = callback;
  state().user = user;
  *subscriber = &state();
  return 0;
}

std::uint32_t cuptiUnsubscribe(void* /*subscriber*/) {
  state().callback = nullptr;
  state().callbacks.clear();
  return called("cuptiUnsubscribe");
}

std::uint32_t cuptiEnableCallback(std::uint32_t on, void* subscriber, std::uint32_t domain,
                                  std::uint32_t id) {
  if (const std::uint32_t error = called("cuptiEnableCallback")) return error;
  constexpr std::uint32_t last_id = 800;
  if (on == 0 || subscriber != &state() || id > last_id) return 1;
  state().callbacks.insert({domain, id});
  return 0;
}

std::uint32_t cuptiActivityRegisterCallbacks(decltype(State::request) request,
                                             decltype(State::complete) complete) {
  state().request = request;
  state().complete = complete;
  return called("cuptiActivityRegisterCallbacks");
}

std::uint32_t cuptiActivityEnable(std::uint32_t kind) {
  const std::uint32_t error = called("cuptiActivityEnable");
  if (error == 0) state().kinds.insert(kind);
  return error;
}

std::uint32_t cuptiActivityDisable(std::uint32_t kind) {
  require_no_buffer_callback();
  if (state().version == 130'000) state().violations.emplace_back("disabling deadlocks in 13.0.0");
  state().kinds.erase(kind);
  return called("cuptiActivityDisable");
}

std::uint32_t cuptiActivityFlushAll(std::uint32_t is_forced) {
  require_no_buffer_callback();
  if (state().before_flush) state().before_flush();
  stand_in::complete_buffers(is_forced != 0);
  return called("cuptiActivityFlushAll");
}

std::uint32_t cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid_bytes,
                                         std::uint8_t** record) {
  *record = *record == nullptr ? buffer : *record + stand_in::size_of_record(*record);
  return *record < buffer + valid_bytes ? 0 : 12;
}

std::uint32_t cuptiActivityGetNumDroppedRecords(void* /*context*/, std::uint32_t /*stream*/,
                                                std::size_t* count) {
  *count = std::exchange(state().dropped_records, 0);
  return called("cuptiActivityGetNumDroppedRecords");
}

std::uint32_t cuptiGetGraphNodeId(const void* node, std::uint64_t* id) {
  std::memcpy(id, node, sizeof *id);
  return called("cuptiGetGraphNodeId");
}
}
// NOLINTEND(readability-identifier-naming)
