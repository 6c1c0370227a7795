# Sourced by each check here. Its first argument is the compiler; without it the check is skipped,
# except in CI, which installs them all.
# shellcheck shell=bash disable=SC2034
set -euo pipefail

compiler=$1
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
strict=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wold-style-cast -Werror)

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

require() {
  command -v "$1" >/dev/null && return
  [[ -z ${CI:-} ]] || fail "$1 is not installed"
  echo "skipped: $1 is not installed"
  exit 77
}
require "$compiler"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
