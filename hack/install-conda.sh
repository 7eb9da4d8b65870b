#!/usr/bin/env bash
# Usage: install-conda.sh FOLDER PACKAGE...
# Installs packages from conda-forge into a folder, unless it has just these already.
set -euo pipefail
prefix=$1
shift

if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$*" ]; then
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches these from conda-forge: $*" >&2; exit 1; }
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/installed"
fi
