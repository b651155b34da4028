#!/usr/bin/env bash
# Unpacks Debian's Slurm and MUNGE into the lab's cache, and prints the directory that holds their usr/.
source "$(dirname "$0")/../lab/common.sh"

fetch() {
	local packages=(slurmctld slurmd slurm-client slurm-wlm-basic-plugins munge)
	unpack "$cache/slurm" "${packages[@]}" $(depends '^lib(hwloc|munge|numa|readline)' "${packages[@]}") >&2
}
once slurm "$0" fetch
echo "$cache/slurm"
