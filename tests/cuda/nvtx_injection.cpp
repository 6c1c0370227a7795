// A tool as NVTX sees one. It keeps a line of text of what it is told.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <deque>
#include <map>
#include <string>

namespace {

std::deque<std::string> names;  // a handle is the address of one
std::string calls;
std::map<std::uint32_t, std::string> categories;

template <class Handle>
const std::string& name_of(Handle handle) {
  return *reinterpret_cast<const std::string*>(handle);
}

nvtxDomainHandle_t create_domain(const char* name) {
  return reinterpret_cast<nvtxDomainHandle_t>(&names.emplace_back(name));
}

nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const char* name) {
  calls += '+';
  return reinterpret_cast<nvtxStringHandle_t>(&names.emplace_back(name));
}

void name_category(nvtxDomainHandle_t /*domain*/, std::uint32_t category, const char* name) {
  categories[category] = std::string(name) + ':';
}

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* range) {
  const bool is_sound = name_of(domain) == "layerprof" && range->version == NVTX_VERSION &&
                        range->size == sizeof *range &&
                        range->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  calls += is_sound ? categories[range->category] + name_of(range->message.registered) + '(' : "?(";
  return 0;
}

nvtxRangeId_t start(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* range) {
  calls += name_of(range->message.registered) + '<';
  return 7;
}

void end(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range) { calls += range == 7 ? '>' : '?'; }

int pop(nvtxDomainHandle_t domain) {
  calls += name_of(domain) == "layerprof" ? ')' : '?';
  return 0;
}

}  // namespace

extern "C" std::string* nvtx_calls() { return &calls; }

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size) == 0) return 0;
  *table[NVTX_CBID_CORE2_DomainCreateA] = reinterpret_cast<NvtxFunctionPointer>(create_domain);
  *table[NVTX_CBID_CORE2_DomainRegisterStringA] =
      reinterpret_cast<NvtxFunctionPointer>(register_string);
  *table[NVTX_CBID_CORE2_DomainNameCategoryA] =
      reinterpret_cast<NvtxFunctionPointer>(name_category);
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  *table[NVTX_CBID_CORE2_DomainRangeStartEx] = reinterpret_cast<NvtxFunctionPointer>(start);
  *table[NVTX_CBID_CORE2_DomainRangeEnd] = reinterpret_cast<NvtxFunctionPointer>(end);
  return 1;
}
