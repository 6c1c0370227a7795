#!/usr/bin/env bash
# The reference lists each public name, and tests/api uses each name that it lists. The arguments are
# clang++, where Boost.PFR is, and where CUDA's headers are, if anywhere.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"
reference=$root/docs/reference.md

# A flag -DNAME uses NAME.
words() { grep -ohE -- '(--)?[A-Za-z_][A-Za-z0-9_-]*' "$@" | sed -E 's/^D(LAYERPROF_)/\1/; /^--/!s/-/\n/g' | sort -u; }

# declared FLAGS...: what stands directly in a namespace other than detail. Members follow a type,
# and locals a function. A definition of what another scope declares names that as its parent.
declared() {
  "$compiler" -std=c++17 -I"$root/include" -fsyntax-only -Xclang -ast-dump -Xclang -ast-dump-filter=layerprof "$@" \
    -fno-color-diagnostics -xc++ "$root/include/layerprof/layerprof.hpp" -w | awk '
    { indent = match($0, /[A-Za-z]/); while (depth > 0 && indents[depth] >= indent) --depth }
    /^Dumping/ || (in_detail && indent > in_detail) { next }
    { in_detail = 0 }
    /^[ |`-]*NamespaceDecl/ { if ($NF == "detail") in_detail = indent; else indents[++depth] = indent; next }
    depth > 0 && indent == indents[depth] + 2 && /^[ |`-]*[A-Za-z]*Decl / && !/StaticAssert|Specialization| parent 0x/ {
      sub(/ \047.*| definition$/, ""); print $NF
    }'
}

cuda=()
[[ -z ${3:-} ]] || cuda=(-DLAYERPROF_CUDA=1 -idirafter "$3")
{
  declared -DLAYERPROF_REFLECT=1 -idirafter "$2" "${cuda[@]}"
  declared -DLAYERPROF_BARE_METAL=1 '-DLAYERPROF_CLOCK=layerprof::DwtClock<1>'
  sed -n 's/^#define \(PROFILE_[A-Z_]*\).*/\1/p' "$root/include/layerprof/macros/short_names.h"
  sed -n 's/^#ifndef \(LAYERPROF_[A-Z_]*\)$/\1/p' "$root/include/layerprof/config.hpp"
  grep -oE '\("LAYERPROF_[A-Z_]+[A-Z]' "$root/include/layerprof/output/session/variables.hpp" | cut -c3-
  grep -oE '\blayerprof_[a-z0-9_]+' "$root/include/layerprof/c/functions.h" | grep -v _detail_
  grep -oE '[",]--[a-z-]+[",]' "$root/tools/cli/flags.cpp" | tr -d '",'
} | sort -u >public.txt
for name in snapshot Conv2d q4_0 add_buffer PROFILE_SCOPE LAYERPROF_OUT layerprof_gemm --to; do
  grep -qx -- "$name" public.txt || fail "the search for public names does not find $name"
done

# shellcheck disable=SC2016 # Markdown's backquotes
grep -oE '`[^`]+`' "$reference" | words >mentioned.txt
missing=$(comm -23 public.txt mentioned.txt)
[[ -z $missing ]] || fail "the reference lacks: $missing"

# The names stand in the first column of its tables, apart from their arguments.
# shellcheck disable=SC2016
grep '^| ' "$reference" | cut -d '|' -f 2 | grep -oE '`[^`]+`' | sed -E 's/[(<{].*[)>}]//' | words >listed.txt
unused=$(sort -u public.txt listed.txt | comm -23 - <(words "$root"/tests/api/*.{cpp,hpp,c,sh} "$root"/tests/support/manual_clock.hpp))
[[ -z $unused ]] || fail "tests/api does not use: $unused"
! grep -n 'detail\b' "$root"/tests/api/*.{cpp,hpp,c} || fail "tests/api uses what is not public"
