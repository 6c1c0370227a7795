// Each command gives its exit status, or throws a Failure.
#pragma once

#include "arguments.hpp"

namespace cli {

using Command = int (*)(Arguments&);

int run_report(Arguments& arguments);
int run_summary(Arguments& arguments);
int run_compare(Arguments& arguments);
int run_merge(Arguments& arguments);
int run_html(Arguments& arguments);
int run_program(Arguments& arguments);
int run_top(Arguments& arguments);

void refuse_to_overwrite_input(const Arguments& arguments);

}  // namespace cli
