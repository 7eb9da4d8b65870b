#!/usr/bin/env bash
# Installs what "skerry-lab up --nodes real" runs: Debian's packages, and conda-forge's into the folder given.
set -euo pipefail
prefix=$1

fail() {
  echo "Real nodes: $*" >&2
  exit 1
}

[ "$(id -u)" = 0 ] || fail "they need root, for network namespaces and cgroups."

missing=()
for pair in containerd:containerd ctr:containerd nft:nftables iptables:iptables conntrack:conntrack ip:iproute2 nsenter:util-linux unshare:util-linux busybox:busybox-static; do
  command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if [ ${#missing[@]} -gt 0 ]; then
  command -v apt-get >/dev/null || fail "install your distribution's equivalents of these Debian packages: ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

packages="kubernetes-node=1.34.3 cni-plugins=1.3.0 runc=1.4.1 coredns=1.8.4"
if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$packages" ]; then
  command -v micromamba >/dev/null || fail "install micromamba, which fetches these from conda-forge: $packages"
  # shellcheck disable=SC2086
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge $packages
  echo "$packages" >"$prefix/installed"
fi
