#!/usr/bin/env bash
# Each header compiles alone, and includes point one way. The second argument is where Boost.PFR is.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

# A folder may include itself and those before it.
order=(platform cost text record layers collect analysis report session)
allowed='config.hpp'
for folder in "${order[@]}"; do
  allowed+="|$folder/"
  if grep -rE '#include "layerprof/' "$root/include/layerprof/$folder" | grep -vE "\"layerprof/($allowed)"; then
    fail "$folder/ includes something that should depend on it"
  fi
done

while read -r header; do
  echo "#include <$header>" >alone.cpp
  "$compiler" -std=c++17 -I"$root/include" -idirafter "$2" "${strict[@]}" -fsyntax-only alone.cpp ||
    fail "$header does not compile alone"
done < <(cd "$root/include" && find layerprof -name '*.hpp')
