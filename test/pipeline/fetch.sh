#!/usr/bin/env bash
# Unpacks Debian's Prometheus and Alertmanager into the lab's cache, and prints the directory of their programs.
source "$(dirname "$0")/../lab/common.sh"

fetch() { unpack "$cache/prometheus" prometheus prometheus-alertmanager $(depends '^promtool' prometheus) >&2; }
once prometheus "$0" fetch
echo "$cache/prometheus/usr/bin"
