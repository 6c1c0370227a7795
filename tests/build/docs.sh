#!/usr/bin/env bash
# The docs' code compiles, and their links lead somewhere. A block is either quoted from a file that
# the tests build, or is included, as <page>_<number>.inc, by one of tests/docs that gives it its
# surroundings. The arguments are the compiler, where Eigen is, and nvcc, if there is one.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

for page in "$root"/README.md "$root"/docs/*.md; do
  awk -v page="$(basename "$page" .md)" '
    /^```/ { file = !file && /^```(cpp|c|cmake)$/ ? page "_" ++count ".inc" : ""; next }
    file { print >file }' "$page"
done

find "$root"/examples "$root"/tests/consumer -type f -exec cat {} + | sed 's/^ *//' >built.txt
for block in *.inc; do
  grep -qF "#include \"$block\"" "$root"/tests/docs/* && continue
  unknown=$(sed 's/^ *//' "$block" | grep -vxFf built.txt || true)
  [[ -z $unknown ]] || fail "nothing builds these lines of $block: $unknown"
done

compile() { "$compiler" -I. -I"$root/include" -isystem "$2" -fsyntax-only "$1" "${@:3}"; }
compile "$root/tests/docs/hosted.cpp" "$2" -std=c++20
compile "$root/tests/docs/own_clock.cpp" "$2" -std=c++17
compile "$root/tests/docs/bare_metal.cpp" "$2" -std=c++17
[[ -z ${3:-} ]] || "$3" -std=c++17 -I. -I"$root/include" --cuda "$root/tests/docs/gpu.cu" -o gpu.ii

anchors_of() { sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'; }
for page in "$root"/README.md "$root"/docs/*.md; do
  while IFS='#' read -r path anchor; do
    target=$page
    [[ -z $path ]] || target=$(dirname "$page")/$path
    [[ -e $target ]] || fail "$page links to $path"
    [[ -z $anchor ]] || grep -qx "$anchor" <(anchors_of "$target") || fail "$page links to $path#$anchor"
  done < <(grep -oE '\]\([a-z#.][^ ):]*\)' "$page" | sed 's/^](//; s/)$//')
done
