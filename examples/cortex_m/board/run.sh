#!/usr/bin/env bash
# run.sh MACHINE IMAGE: runs firmware under qemu. Each instruction takes 32 ns, so times repeat exactly.
set -euo pipefail
exec qemu-system-arm -machine "$1" -kernel "$2" -icount shift=5,sleep=off \
  -nodefaults -display none -chardev stdio,id=console \
  -semihosting-config enable=on,target=native,chardev=console \
  </dev/null 2> >(grep -v 'has no peer' >&2)
