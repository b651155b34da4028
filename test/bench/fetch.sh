#!/usr/bin/env bash
# Prints the directory that has Debian's node_exporter, which is among the lab's programs.
source "$(dirname "$0")/../lab/common.sh"

"$lab/userland.sh" >&2
echo "$cache/userland/bin"
