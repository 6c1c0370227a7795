#!/usr/bin/env bash
# Misuse that the compiler can see gets an error that says what to do.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

# expect_error MESSAGE STATEMENTS [FLAGS...]
expect_error() {
  printf '#include <layerprof/model/summary.hpp>\n#include <layerprof/scope.hpp>\nusing namespace layerprof;\nvoid f() { %s }\n' "$2" >bad.cpp
  if "$compiler" -std=c++17 -I"$root/include" -fsyntax-only "${@:3}" bad.cpp 2>errors.txt; then
    fail "this compiles: $2"
  fi
  grep -qF -- "$1" errors.txt || fail "no \"$1\" for $2 in: $(cat errors.txt)"
}

expect_error 'A name is a string' 'PROFILE_SCOPE(42);'
expect_error 'cannot take an index' 'PROFILE_SCOPE(indexed(indexed("a", 1), 2));'
expect_error 'Pass one Shape for each' 'PROFILE_SCOPE("fc", op::Linear{1, 2});'
expect_error 'at most 8 dimensions' 'Shape{1, 1, 1, 1, 1, 1, 1, 1, 1};'
expect_error 'one for each spatial dimension' 'op::Conv2d{1, 1, {3, 3, 3}};'
expect_error 'has no shape' 'PROFILE_SCOPE("a", op::ReLU{}, nullptr);'
expect_error 'Only a built-in op' 'op::backward(Cost{});'

# The message must come from the compiler's notes, not from a source line that it happens to show.
quiet=-fno-caret-diagnostics
[[ $compiler == clang* ]] || quiet=-fno-diagnostics-show-caret
bad_conv() { expect_error "$1" "constexpr Cost c = cost_of(op::Conv2d{$2}, Shape{$3});" $quiet; }
bad_conv 'channels are not in_channels' '3, 8, 3' '1, 4, 8, 8'
bad_conv 'kernel is larger than the padded input' '3, 8, 9' '1, 3, 8, 8'
bad_conv 'a stride is zero' '3, 8, 3, 0' '1, 3, 8, 8'
bad_conv 'groups is zero' '3, 8, 3, 1, 0, 1, 0' '1, 3, 8, 8'
bad_conv 'negative size' '3, 8, 3' '-1, 3, 8, 8'
expect_error 'over budget' \
  'static_assert(summarize(op::Linear{8, 8}, {8}).cost().macs < 64, "over budget");' $quiet

expect_error 'needs a clock' '' -DLAYERPROF_BARE_METAL=1
expect_error 'set LAYERPROF_ENABLED=0' '' -DLAYERPROF_LEVEL=0

# The second argument is where Boost.PFR is.
expect_error 'has no operator()' \
  'struct Layer { int forward(int); }; struct { Layer layer; } model; run(model, 1);' \
  -DLAYERPROF_REFLECT=1 -idirafter "$2" $quiet
