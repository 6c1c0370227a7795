#!/usr/bin/env bash
# Instructions for each scope, as callgrind counts them, with the loop and the call site.
set -euo pipefail
program=$1

if ! command -v valgrind >/dev/null; then
  echo "Instruction counts need valgrind."
  exit 0
fi

# The difference of two runs leaves out start-up.
instructions() {
  valgrind --tool=callgrind --callgrind-out-file=/dev/null "$program" --only "$1" "$2" 2>&1 |
    awk '/Collected/ { print $NF }'
}

printf '\nInstructions\n'
for name in 'floor: two clock reads' 'scope with a steady cost, depth 1' 'scope with a name only' \
  'NEXT with a steady cost' 'cost that changes on every call' 'recording off'; do
  printf '%-52s %8d\n' "$name" $((($(instructions "$name" 101) - $(instructions "$name" 1) + 204800) / 409600))
done
