#!/bin/sh
# Packs one build of kalka as an MCP bundle for each manifest in this folder, with the
# official tool, which also validates it. GoReleaser runs this after each build, and
# sets MCPB to that tool's package.
set -eu
[ $# = 5 ] || { echo "usage: $0 BINARY OS ARCH VERSION FOLDER" >&2; exit 2; }
binary=$1 os=$2 arch=$3 version=$4 out=$5
here=$(dirname "$0")

platform=$os
[ "$os" != windows ] || platform=win32

content=$(mktemp -d)
trap 'rm -rf "$content"' EXIT
mkdir "$content/server"
cp "$binary" "$content/server/"
cp "$here/../../../LICENSE" "$content/"

for manifest in "$here"/*.json; do
  sed -e "s/@VERSION@/$version/" -e "s/@PLATFORM@/$platform/" -e "s/@BINARY@/$(basename "$binary")/" "$manifest" >"$content/manifest.json"
  npx --yes --prefer-offline "$MCPB" pack "$content" "$out/kalka-$(basename "$manifest" .json)_${version}_${os}_$arch.mcpb"
done
