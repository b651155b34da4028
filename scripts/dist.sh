#!/usr/bin/env bash
# Builds the archives and the packages for amd64 and arm64, with their checksums, in dist/.
# Run it through "make dist", which sets the variables and builds the bin/otelrdma that writes the completions.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${VERSION:?}" "${LDFLAGS:?}"
dist=$PWD/dist
rm -rf "$dist"
mkdir -p "$dist" bin/completions
scripts/install-nfpm.sh
for shell in bash zsh fish; do
	bin/otelrdma completion $shell >bin/completions/otelrdma.$shell
done

for arch in amd64 arm64; do
	name=otelrdma_${VERSION}_linux_$arch
	CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -tags grpcnotrace -trimpath -ldflags "$LDFLAGS" -o "$dist/$name/otelrdma" ./cmd/otelrdma
	cp -r LICENSE README.md docs deploy bin/completions "$dist/$name/"
	tar -C "$dist" --owner=0 --group=0 --sort=name -czf "$dist/$name.tar.gz" "$name"
	for format in deb rpm; do
		(cd "$dist/$name" && ARCH=$arch ../../bin/nfpm package --config deploy/packages/nfpm.yaml --packager $format --target "$dist" >/dev/null)
	done
	rm -r "${dist:?}/$name"
done
cd "$dist"
sha256sum -- *.tar.gz *.deb *.rpm | tee SHA256SUMS
