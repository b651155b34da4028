# Shared by the lab's scripts. Everything fetched or built lives in $cache.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

lab=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
repo=$(cd "$lab/../.." && pwd)
cache=${OTELRDMA_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/otelrdma-lab}
mkdir -p "$cache"

die() {
	echo "lab: $*" >&2
	exit 1
}

# unpack DIR PACKAGE...: downloads Debian packages and extracts them. No maintainer script runs.
unpack() {
	local into=$1 debs deb
	shift
	debs=$(mktemp -d)
	chmod 777 "$debs" # apt drops root to download
	(cd "$debs" && apt-get download -qq "$@") || die "cannot download $*; the lab needs Debian 12 and 'apt-get update'"
	mkdir -p "$into"
	for deb in "$debs"/*.deb; do
		dpkg-deb -x "$deb" "$into"
	done
	rm -r "$debs"
}

# depends PATTERN PACKAGE...: the direct dependencies that match.
depends() {
	local pattern=$1
	shift
	apt-cache depends --important "$@" | awk -v p="$pattern" '$1 ~ /Depends:/ && $2 ~ p { print $2 }' | sort -u
}

# once NAME INPUT COMMAND...: runs the command unless it has succeeded with the same input file.
once() {
	local stamp=$cache/$1.stamp sum
	sum=$(sha256sum <"$2")
	shift 2
	[[ -f $stamp && $(<"$stamp") == "$sum" ]] && return
	"$@"
	echo "$sum" >"$stamp"
}
