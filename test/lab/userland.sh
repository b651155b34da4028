#!/usr/bin/env bash
# Puts the guest's programs, with their libraries, into the cache.
source "$(dirname "$0")/common.sh"

packages=(busybox-static kmod dmsetup iproute2 ethtool perftest ibverbs-providers ibverbs-utils infiniband-diags nfs-kernel-server netbase prometheus-node-exporter systemd)
programs=(kmod dmsetup ip rdma devlink dcb ethtool ib_write_bw ibv_rc_pingpong smpquery rpc.nfsd rpc.mountd exportfs prometheus-node-exporter systemctl)
debian=$cache/userland-debian
root=$cache/userland

copy_with_libraries() { # FILE DIR
	local name
	cp -L "$1" "$2/"
	for name in $(readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
		[[ -e $root/lib/$name ]] || copy_with_libraries "$(find "$debian" -path '*x86_64-linux-gnu*' -name "$name" | head -1)" "$root/lib"
	done
}

# Debian 12's dcb leaves the acknowledgement of one request unread, and takes it for the answer to the next. It numbers
# its requests by the clock, so it fails with "Protocol error" if a second ends between the two. Whatever the tests ask
# of it may be done twice.
give_dcb_a_second_try() {
	mv "$root/bin/dcb" "$root/lib/dcb"
	cat >"$root/bin/dcb" <<-'SCRIPT'
		#!/bin/sh
		/lib/dcb "$@" || /lib/dcb "$@"
	SCRIPT
	chmod +x "$root/bin/dcb"
}

fetch() {
	local libraries=() previous=-1 name
	while ((${#libraries[@]} != previous)); do
		previous=${#libraries[@]}
		mapfile -t libraries < <(depends '^(z?lib|ibverbs)' "${packages[@]}" "${libraries[@]}")
	done
	rm -rf "$debian" "$root"
	unpack "$debian" "${packages[@]}" "${libraries[@]}"
	mkdir -p "$root"/{bin,lib,lib64,etc/libibverbs.d}
	cp "$debian/bin/busybox" "$root/bin/"
	for name in "${programs[@]}"; do
		copy_with_libraries "$(find "$debian" -type f -path '*bin/*' -name "$name" | head -1)" "$root/bin"
	done
	give_dcb_a_second_try
	copy_with_libraries "$debian/lib/systemd/systemd" "$root/bin"
	# These are opened at run time.
	for name in rxe mlx5; do
		copy_with_libraries "$debian"/usr/lib/x86_64-linux-gnu/libibverbs/lib"$name"-rdmav*.so "$root/lib"
		cp "$debian/etc/libibverbs.d/$name.driver" "$root/etc/libibverbs.d/"
	done
	copy_with_libraries "$debian/lib/x86_64-linux-gnu/libgcc_s.so.1" "$root/lib"
	cp "$debian"/etc/{netconfig,protocols,services} "$root/etc/"
	ln -s ../lib/ld-linux-x86-64.so.2 "$root/lib64/"
	ln -s bin "$root/sbin"
	for name in modprobe rmmod; do
		ln -s kmod "$root/bin/$name"
	done
	rm -rf "$debian"
}

once userland "$0" fetch
