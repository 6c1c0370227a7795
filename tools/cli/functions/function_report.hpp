// The sampled functions in a report: under the rows of a table, or as a view of their own.
#pragma once

#include <layerprof/output/report/report.hpp>

#include "functions/mix.hpp"

namespace cli {

struct FunctionRow {
  std::string name;
  std::string library;
  Mix mix;
  std::map<std::string, std::uint64_t> layers;  // its samples in each
};

// The largest first. Whole names keep a template's forms apart.
std::vector<FunctionRow> function_rows(const lp::ProfileData& profile, bool has_whole_names);

// "ffn_up 34 %, ffn_gate 33 %, 5 more", in about so many columns.
std::string layers_text(const FunctionRow& row, std::size_t width);

// Puts a line under each row that has samples, and a note on those that are in no row.
void add_function_lines(lp::List<lp::TableRow>& rows, const lp::ProfileData& profile);
void add_function_notes(lp::Notes& notes, const lp::ProfileData& profile);

// View::functions, for a profile that has samples.
std::string functions_table(const lp::ProfileData& profile, const layerprof::TableOptions& options);

}  // namespace cli
