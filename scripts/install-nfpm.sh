#!/usr/bin/env bash
# Builds nfpm, which makes the .deb and the .rpm, into bin/.
set -euo pipefail
cd "$(dirname "$0")/.."
GOBIN=$PWD/bin go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
