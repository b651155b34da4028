#!/usr/bin/env bash
# boot.sh SERIES BINDIR COMMAND: boots a kernel in QEMU, without a network card, and runs a shell command in it.
# The files of BINDIR are on its PATH. What it leaves in /out is copied to $LAB_OUT, if that is set.
source "$(dirname "$0")/common.sh"

series=$1 bindir=$2 command=$3
for tool in qemu-system-x86_64 cpio depmod gcc xz; do
	command -v $tool >/dev/null || die "$tool is missing: apt-get install qemu-system-x86 cpio kmod gcc libelf1 xz-utils"
done
"$lab/userland.sh"
"$lab/kernel.sh" "$series"

modules=(crc32_generic crc32c_generic dummy veth bonding brd dm_mod aer_inject mlx5_ib ib_ipoib ib_umad rdma_rxe rdma_ucm rds_rdma rds_tcp rpcrdma nfsd nfsv3 nfsv4 nvme_rdma nvmet_rdma)
kernel=$cache/$series
release=$(basename "$kernel"/debian/lib/modules/*)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

choose_modules() {
	local into=$kernel/guest/lib/modules/$release file
	rm -rf "$kernel/guest"
	mkdir -p "$into"
	depmod -b "$kernel/debian" "$release"
	for file in $(modprobe -C /dev/null -d "$kernel/debian" -S "$release" --show-depends -a "${modules[@]}" | awk '$1 == "insmod" { print $2 }' | sort -u); do
		xz -dcf "$file" >"$into/$(basename "${file%.xz}")"
	done
	cp "$kernel"/extra/*.ko "$kernel/debian/lib/modules/$release"/modules.{order,builtin*} "$into/"
	depmod -b "$kernel/guest" "$release"
}
once "modules-$series" <(cat "$0" "$kernel"/extra/*.ko) choose_modules

cp -a "$cache/userland" "$root"
cp -a "$kernel/guest/lib" "$lab/init" "$repo/deploy" "$root/"
cp "$bindir"/* "$root/bin/"
echo "$command" >"$root/command"
(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"

# The random number generator is only there to be found behind a PCIe switch, and to report PCIe errors.
# With a thread for each CPU, QEMU 7.2 can go on running the int3 that the kernel puts in its own code while it
# switches a tracepoint or a static key, and the guest panics. Benchmarks take that risk, to have CPUs that run at once.
# String instructions (erms), five levels of page tables (la57), clearing every allocation and ordinary RCU grace periods are slow under emulation.
limit=${LAB_TIMEOUT:-1200}
status=0
timeout --foreground "$limit" qemu-system-x86_64 -machine q35 -accel "tcg,thread=${LAB_THREAD:-single}" -cpu max,erms=off,la57=off -smp 2 -m 3G \
	-nodefaults -nic none -display none -no-reboot -serial stdio -serial "file:$work/out" \
	-device pcie-root-port,id=root,addr=6,x-speed=8,x-width=4 -device x3130-upstream,id=up,bus=root \
	-device xio3130-downstream,id=down,bus=up,chassis=1 -device virtio-rng-pci,bus=down,aer=on \
	-kernel "$kernel/vmlinuz" -initrd "$work/initrd" \
	-append 'console=ttyS0 loglevel=1 panic=-1 mitigations=off init_on_alloc=0 tsc=reliable log_buf_len=4M rcupdate.rcu_expedited=1 memmap=128M$1G otelrdma.lab=1' </dev/null |
	sed -u 's/\r$//' | tee "$work/console" || status=$?

if ((status != 0)) || ! grep -qx 'lab exit status 0' "$work/console"; then
	# The cause once more, since the rest of the run or a kernel's dump has scrolled it away.
	# Go indents the further lines of a message, and the first three of those are kept.
	awk '/^=== RUN/ { test = $3 }
		/^ +[a-z0-9_]+[.]go:[0-9]+: / { said = said "\n" $0; further = 3; next }
		!/^        / { further = 0 }
		further-- > 0 { said = said "\n" $0 }
		/^--- FAIL/ { print $0 said }
		/^--- / { said = "" }
		/^panic:|Oops|BUG:|Kernel panic/ { print test ": " $0 }' "$work/console" | sed -n 1,40p >&2
	if ((status == 124)); then # This is how timeout says that the time was up.
		last=$(awk '/^=== RUN/ { test = $3 } END { print test }' "$work/console")
		die "Linux $release was stopped after $limit seconds (LAB_TIMEOUT); the last test to begin was: ${last:-none}"
	elif ((status != 0)); then
		die "QEMU ended with status $status on Linux $release"
	fi
	die "failed on Linux $release"
fi
if [[ ${LAB_OUT:-} ]]; then
	base64 -d "$work/out" | tar -xz --no-overwrite-dir --no-same-owner -C "$LAB_OUT"
fi
