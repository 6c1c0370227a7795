// A Summary as rows and as a table.
#pragma once

#include "layerprof/api/table.hpp"
#include "layerprof/model/summary.hpp"

LAYERPROF_NAMESPACE_BEGIN

namespace detail {

// A Summary of any capacity, so that the table code is compiled once.
struct SummaryView {
  const SummaryEntry* entries;
  int size;
  int capacity;
  const void* source;
  Cost (*cost_under)(const void* source, int entry);
  Cost cost;
  Parameters parameters;
  Count weight_bytes;
  Count peak_activation_bytes;
  bool is_overfull;
  bool is_complete;
};

template <int Capacity>
LAYERPROF_PER_BUILD SummaryView view_of(const Summary<Capacity>& summary) {
  const SummaryEntries<Capacity>& entries = SummaryAccess::entries(summary);
  const auto cost_under = [](const void* source, int entry) {
    return static_cast<const SummaryEntries<Capacity>*>(source)->cost_under(entry);
  };
  return {&entries[0],
          entries.size(),
          Capacity,
          &entries,
          cost_under,
          summary.cost(),
          summary.parameters(),
          summary.weight_bytes(),
          summary.peak_activation_bytes(),
          entries.is_overfull(),
          summary.is_complete()};
}

LAYERPROF_API std::vector<Row> summary_rows(const SummaryView& summary);
LAYERPROF_API std::string summary_table(const SummaryView& summary, const TableOptions& options);
LAYERPROF_API void print_summary(const SummaryView& summary, const TableOptions& options);

}  // namespace detail

// Paths are dotted, as in "blocks[1].fc".
template <int Capacity>
LAYERPROF_PER_BUILD std::vector<Row> rows(const Summary<Capacity>& summary) {
  return detail::summary_rows(detail::view_of(summary));
}

// Of the options it takes columns, depth, format, width and ascii.
template <int Capacity>
LAYERPROF_PER_BUILD std::string table(const Summary<Capacity>& summary,
                                      const TableOptions& options = {}) {
  return detail::summary_table(detail::view_of(summary), options);
}

// Writes the table to stdout.
template <int Capacity>
LAYERPROF_PER_BUILD void print(const Summary<Capacity>& summary, const TableOptions& options = {}) {
  detail::print_summary(detail::view_of(summary), options);
}

LAYERPROF_NAMESPACE_END
