#!/usr/bin/env bash
# Usage: install-debian.sh PROGRAM:PACKAGE...
# Installs the package of each program that is missing. For a library, give the path of one of its files.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

missing=()
for pair in "$@"; do
  wanted=${pair%:*}
  command -v "$wanted" >/dev/null || [[ $wanted == /* && -e $wanted ]] || missing+=("${pair#*:}")
done
if [ ${#missing[@]} -gt 0 ]; then
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "Install these Debian packages, or your distribution's equivalents: ${missing[*]}" >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi
