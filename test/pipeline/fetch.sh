#!/usr/bin/env bash
# Unpacks Debian's Prometheus into the lab's cache, and prints the directory of its programs.
source "$(dirname "$0")/../lab/common.sh"

fetch() { unpack "$cache/prometheus" prometheus $(depends '^promtool' prometheus) >&2; }
once prometheus "$0" fetch
echo "$cache/prometheus/usr/bin"
