#!/usr/bin/env bash
# Builds Prometheus 3 into the lab's cache, and prints the program's path. Debian's has no OTLP receiver.
source "$(dirname "$0")/../lab/common.sh"

# It has little to do in the tests, so it goes without service discovery and without the optimiser, which is much quicker to build.
build() {
	GOBIN=$cache/prometheus3 CGO_ENABLED=0 go install -tags remove_all_sd -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
		github.com/prometheus/prometheus/cmd/prometheus@v0.316.0 >&2
}
once prometheus3 "$0" build
echo "$cache/prometheus3/prometheus"
