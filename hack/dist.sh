#!/usr/bin/env bash
# Usage: dist.sh VERSION BUILD_SKERRY BUILD_LAB OS/ARCH...
# Writes an archive for each platform, an image for each Linux one, the Helm chart and their checksums to dist/release.
set -euo pipefail
version=$1 build_skerry=$2 build_lab=$3
shift 3

release=$PWD/dist/release
rm -rf "$release"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$release"

for platform in "$@"; do
  export GOOS=${platform%/*} GOARCH=${platform#*/}
  name=skerry-$version-$GOOS-$GOARCH
  mkdir -p "$stage/$name/deploy"
  eval "$build_skerry" -o '"$stage/$name/bin/skerry"' ./cmd/skerry
  if [ "$GOOS" = linux ]; then
    eval "$build_lab" -o '"$stage/$name/bin/skerry-lab"' .
    # It has the name that this version's "skerry install" uses by default.
    cp "$stage/$name/bin/skerry" "$stage/skerry-linux-$GOARCH"
    env -u GOOS -u GOARCH go run ./hack/image -dir "$stage" -name "localhost/skerry:$version" "$GOARCH"
    mv "$stage/skerry-image-$GOARCH.tar" "$release/skerry-$version-image-$GOARCH.tar"
  fi
  cp -R README.md CONTRIBUTING.md LICENSE NOTICE docs examples "$stage/$name"
  cp -R deploy/chart deploy/monitoring "$stage/$name/deploy"
  rm "$stage/$name/examples/examples.go"
  tar -C "$stage" -czf "$release/$name.tar.gz" "$name"
done

# A chart's version has to be a semantic one.
chart_version=${version#v}
[[ $chart_version =~ ^[0-9]+\.[0-9]+\.[0-9]+ ]] || chart_version=0.0.0-g$version
cp -R deploy/chart "$stage/skerry"
sed "s/^version: .*/version: $chart_version/" deploy/chart/Chart.yaml >"$stage/skerry/Chart.yaml"
tar -C "$stage" -czf "$release/skerry-$chart_version.tgz" skerry

cd "$release"
sha256sum -- * >SHA256SUMS
cat SHA256SUMS
