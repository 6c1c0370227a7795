#!/usr/bin/env bash
# Each header compiles alone, and includes point one way. The second argument is where Boost.PFR is,
# and the third, if any, where CUDA's headers are.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

# A folder may include itself and those before it.
order=(platform cost text record layers cuda collect analysis report session)
allowed='config.hpp'
for folder in "${order[@]}"; do
  allowed+="|$folder/"
  if grep -rE '#include "layerprof/' "$root/include/layerprof/$folder" | grep -vE "\"layerprof/($allowed)"; then
    fail "$folder/ includes something that should depend on it"
  fi
done

cd "$root/include"
find layerprof -name '*.hpp' ! -path '*/c/*' | if [[ -n ${3:-} ]]; then cat; else grep -v /cuda/; fi | while read -r header; do
  target=()
  [[ $header != *compact* ]] || target=(-DLAYERPROF_BARE_METAL=1 '-DLAYERPROF_CLOCK=layerprof::DwtClock<1>')
  echo "#include <$header>" |
    "$compiler" -std=c++17 -I. -idirafter "$2" -idirafter "${3:-$2}" "${strict[@]}" "${target[@]}" -fsyntax-only -xc++ - ||
    fail "$header does not compile alone"
done
