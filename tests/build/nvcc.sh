#!/usr/bin/env bash
# What nvcc makes of the macros, for sm_75 and sm_90.
# shellcheck source=tests/build/common.sh
source "$(dirname "$0")/common.sh"

compile() { "$compiler" -std=c++17 -I"$root/include" "$@"; }

# ptx_of SED_SCRIPT FLAGS...
ptx_of() {
  sed -e "$1" "$here/kernels.cu" >kernels.cu
  compile "${@:2}" -ptx kernels.cu -o /dev/stdout
}

# registers_in PTX_FILE ARCHITECTURE
registers_in() {
  compile -arch="$2" -cubin -Xptxas=-v "$1" -o /dev/null 2>&1 | sed -n 's/.*Used \([0-9]*\) registers.*/\1/p'
}

for architecture in sm_75 sm_90; do
  checked=(-arch="$architecture" -Werror all-warnings)
  ptx_of 's/.*PROFILE_.*//' -arch="$architecture" -w >without.ptx
  ptx_of '' "${checked[@]}" >default.ptx
  ptx_of '' "${checked[@]}" -DLAYERPROF_CUDA_KERNEL_SCOPES=1 -DLAYERPROF_ENABLED=0 >off.ptx
  ptx_of '' "${checked[@]}" -DLAYERPROF_CUDA_KERNEL_SCOPES=1 >on.ptx
  grep -q '\.entry' without.ptx || fail "there is no kernel to compare"
  cmp without.ptx default.ptx || fail "scopes leave code in a kernel by default on $architecture"
  cmp without.ptx off.ptx || fail "scopes leave code in a kernel with profiling off on $architecture"

  [[ $(grep -c globaltimer on.ptx) -ge 12 ]] || fail "six scopes do not read the timer twice each"
  [[ $(grep -c '\.param' on.ptx) == $(grep -c '\.param' without.ptx) ]] || fail "the kernel has gained a parameter"
  echo "$architecture: $(registers_in without.ptx $architecture) registers, and $(registers_in on.ptx $architecture) with scopes"
done

# Two files link without -rdc, and the host's code passes strict warnings. nvcc's own is not pedantic.
cat >main.cu <<'CPP'
#include <layerprof/scope.hpp>
#include <string>
void layer(const std::string& name, cudaStream_t stream, const float* x, float* y, int size);
__global__ void other() { PROFILE_SCOPE("other"); }
int main() {
  layer("layer", nullptr, nullptr, nullptr, 1);
  return LAYERPROF_STREAM_OF(0) == cudaStreamPerThread ? 0 : 1;
}
CPP
compile -DLAYERPROF_CUDA_KERNEL_SCOPES=1 -DLAYERPROF_NVTX=1 --default-stream per-thread -Werror all-warnings \
  -Xcompiler=-Wall,-Wextra,-Wconversion,-Wshadow,-Werror "$here/kernels.cu" main.cu -o program
CUDA_VISIBLE_DEVICES='' ./program || fail "stream 0 does not follow the file's flags"
