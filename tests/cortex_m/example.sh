#!/usr/bin/env bash
# The example classifies each image, counts what the model's summary does, and repeats exactly. Its
# arguments are the command that runs it, which ends with the image.
set -euo pipefail

table=$("$@")
echo "$table"
[[ $("$@") == "$table" ]]
grep -Eq '^invoke +20 .* 7972 +[0-9.]+$' <<<"$table"
grep -Eq '^  DEPTHWISE_CONV_2D\[2\] +20 .* 900 +[0-9.]+$' <<<"$table"
grep -q '^Memory in arena: peak 1040 bytes' <<<"$table"
grep -q '^Buffer: ' <<<"$table"

symbols=$(arm-none-eabi-nm "${!#}")
if grep -E 'malloc|_sbrk|printf|__aeabi_[df][a-z2]|__atomic|__cxa_|emutls' <<<"$symbols"; then
  echo "FAILED: the image has the heap, printf, floating point, atomics or thread storage"
  exit 1
fi
