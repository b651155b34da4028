package host

import (
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/text"
)

// descriptor is used without os.File, whose poller would wait for ever on a driver that answers EAGAIN.
type descriptor int

func (d descriptor) close() { _ = unix.Close(int(d)) }

func (d descriptor) Read(into []byte) (int, error) {
	return uninterrupted(func() (int, error) { return unix.Read(int(d), into) })
}

func (d descriptor) Write(from []byte) (int, error) {
	return uninterrupted(func() (int, error) { return unix.Write(int(d), from) })
}

// readOnce reads a sysfs or sysctl value in one piece: a second piece could come from a newer value.
func (d descriptor) readOnce(buffer []byte) ([]byte, error) {
	buffer = buffer[:cap(buffer)]
	for {
		if len(buffer) > 0 {
			n, err := uninterrupted(func() (int, error) { return unix.Pread(int(d), buffer, 0) })
			if err != nil {
				return nil, err
			}
			if n < len(buffer) || n >= os.Getpagesize() {
				return buffer[:n], nil
			}
		}
		buffer = make([]byte, os.Getpagesize())
	}
}

func (d descriptor) readAll(buffer []byte) ([]byte, error) {
	for buffer = buffer[:0]; len(buffer) <= MaxFileSize; {
		buffer = slices.Grow(buffer, 4096)
		n, err := d.Read(buffer[len(buffer):cap(buffer)])
		if err != nil {
			return nil, err
		}
		if n == 0 {
			return buffer, nil
		}
		buffer = buffer[:len(buffer)+n]
	}
	return nil, errTooLarge
}

// at resolves a path to the arguments of a system call of the openat kind.
func (k *running) at(name string, call func(dir int, name string) error) error {
	if rest, ok := strings.CutPrefix(name, "sys/"); ok && k.namespace.ID != 0 {
		return k.use(sysfsMount, func(mount descriptor) (bool, error) { return true, call(int(mount), rest) })
	}
	if k.root != "/" { // in a container, self is not the host
		if rest, ok := strings.CutPrefix(name, "proc/self/"); ok {
			name = "proc/1/" + rest
		} else if rest, ok := strings.CutPrefix(name, "proc/net/"); ok {
			name = "proc/1/net/" + rest
		}
	}
	return call(unix.AT_FDCWD, k.root+name)
}

func (k *running) open(name string, flags int) (descriptor, error) {
	fd := -1
	err := k.at(name, func(dir int, name string) (err error) {
		fd, err = uninterrupted(func() (int, error) { return unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC|flags, 0) })
		return err
	})
	return descriptor(fd), err
}

// keep is for sysfs alone, where an open file holds up neither a device's removal nor a module's.
func (k *running) keep(name string) (descriptor, error) {
	if k.namespace.ID != 0 || !strings.HasPrefix(name, "sys/") {
		return -1, errors.ErrUnsupported
	}
	return k.open(name, 0)
}

func (k *running) ReadFile(name string, buffer []byte) ([]byte, error) {
	file, err := k.open(name, 0)
	if err != nil {
		return nil, err
	}
	defer file.close()
	if strings.HasPrefix(name, "sys/") || strings.HasPrefix(name, "proc/sys/") {
		return file.readOnce(buffer)
	}
	return file.readAll(buffer)
}

func (k *running) List(name string) ([]Entry, error) {
	dir, err := k.open(name, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.close()
	var entries []Entry
	var buffer [4096]byte
	for len(entries) <= MaxEntries {
		n, err := uninterrupted(func() (int, error) { return unix.Getdents(int(dir), buffer[:]) })
		if err != nil {
			return nil, err
		}
		if n == 0 {
			slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
			return entries, nil
		}
		const lengthAt, nameAt = 16, 19 // in struct linux_dirent64
		for rest := buffer[:n]; len(rest) > 0; {
			length := binary.NativeEndian.Uint16(rest[lengthAt:])
			if name := text.CString(rest[nameAt:length]); string(name) != "." && string(name) != ".." {
				entries = append(entries, Entry{string(name), binary.NativeEndian.Uint64(rest)})
			}
			rest = rest[length:]
		}
	}
	return nil, errTooMany
}

func (k *running) Identify(name string) (uint64, error) {
	var stat unix.Stat_t
	err := k.at(name, func(dir int, name string) error { return unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return stat.Ino, err
}

func (k *running) LinkName(name string) (target string, err error) {
	err = k.at(name, func(dir int, name string) error {
		var buffer [unix.PathMax]byte
		n, err := unix.Readlinkat(dir, name, buffer[:])
		if err == nil {
			target = path.Base(string(buffer[:n]))
		}
		if errors.Is(err, unix.EINVAL) { // it is there, and is no link
			return unix.ENOENT
		}
		return err
	})
	return target, err
}
