package host

import (
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/otelrdma/otelrdma/internal/text"
)

// Descriptor is an open file or socket. It is used in place of os.File, whose poller would wait for ever on a driver
// that answers EAGAIN.
type Descriptor int

func (d Descriptor) close() { _ = unix.Close(int(d)) }

// Read makes one read system call.
func (d Descriptor) Read(into []byte) (int, error) {
	return uninterrupted(func() (int, error) { return unix.Read(int(d), into) })
}

// Write makes one write system call.
func (d Descriptor) Write(from []byte) (int, error) {
	return uninterrupted(func() (int, error) { return unix.Write(int(d), from) })
}

// readOnce reads a sysfs or sysctl value in one piece, because a second piece could come from a newer value.
// If the value fills the buffer, it is read again into a page, which is the most that such a file holds.
func (d Descriptor) readOnce(buffer []byte) ([]byte, error) {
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

func (d Descriptor) readAll(buffer []byte) ([]byte, error) {
	buffer = buffer[:0]
	for len(buffer) <= MaxFileSize {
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
	return nil, ErrTooLarge
}

// scratch has the buffers for listings and links. Each collection has new goroutines, and with such a buffer on its
// stack, each of those would have to grow.
var scratch = sync.Pool{New: func() any { return new([unix.PathMax]byte) }}

// at resolves a path to the arguments of a system call of the openat kind.
func (l *Live) at(name string, call func(dir int, name string) error) error {
	if rest, ok := strings.CutPrefix(name, "sys/"); ok && l.namespace.ID != 0 {
		return l.Use(sysfsMount, func(mount Descriptor) (bool, error) { return true, call(int(mount), rest) })
	}
	// Under a host root we are in a container, so the host's mounts and network are those of its init and not our own.
	if l.root != "/" {
		if rest, ok := strings.CutPrefix(name, "proc/self/"); ok {
			name = "proc/1/" + rest
		} else if rest, ok := strings.CutPrefix(name, "proc/net/"); ok {
			name = "proc/1/net/" + rest
		}
	}
	return call(unix.AT_FDCWD, l.root+name)
}

func (l *Live) open(name string, flags int) (Descriptor, error) {
	fd := -1
	err := l.at(name, func(dir int, name string) (err error) {
		fd, err = uninterrupted(func() (int, error) { return unix.Openat(dir, name, unix.O_RDONLY|unix.O_CLOEXEC|flags, 0) })
		return err
	})
	return Descriptor(fd), err
}

// keep opens a file that is to stay open. It refuses all but those of sysfs, where an open file delays neither the
// removal of a device nor that of a module.
func (l *Live) keep(name string) (Descriptor, error) {
	if l.namespace.ID != 0 || !strings.HasPrefix(name, "sys/") {
		return -1, errors.ErrUnsupported
	}
	return l.open(name, 0)
}

// ReadFile implements Files.
func (l *Live) ReadFile(name string, buffer []byte) ([]byte, error) {
	file, err := l.open(name, 0)
	if err != nil {
		return nil, err
	}
	defer file.close()
	if strings.HasPrefix(name, "sys/") || strings.HasPrefix(name, "proc/sys/") {
		return file.readOnce(buffer)
	}
	return file.readAll(buffer)
}

// List implements Files.
func (l *Live) List(name string) ([]Entry, error) {
	dir, err := l.open(name, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.close()
	return dir.list(func(entry Entry, _ bool) (Entry, bool) { return entry, true })
}

// list returns a directory's entries in the order of their names. Each has its inode's number as its ID, and passes
// through review, which may change it or leave it out.
func (d Descriptor) list(review func(entry Entry, isRegular bool) (reviewed Entry, keep bool)) ([]Entry, error) {
	var entries []Entry
	buffer, _ := scratch.Get().(*[unix.PathMax]byte)
	defer scratch.Put(buffer)
	for len(entries) <= MaxEntries {
		n, err := uninterrupted(func() (int, error) { return unix.Getdents(int(d), buffer[:]) })
		if err != nil {
			return nil, err
		}
		if n == 0 {
			slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
			return entries, nil
		}
		for records := buffer[:n]; len(records) > 0; {
			entry, isRegular, length := decodeEntry(records)
			records = records[length:]
			if entry.Name == "." || entry.Name == ".." {
				continue
			}
			if reviewed, keep := review(entry, isRegular); keep {
				entries = append(entries, reviewed)
			}
		}
	}
	return nil, ErrTooMany
}

// decodeEntry decodes a struct linux_dirent64 (include/linux/dirent.h), which begins with the inode's number.
func decodeEntry(record []byte) (entry Entry, isRegular bool, length int) {
	const (
		lengthOffset = 16
		typeOffset   = 18
		nameOffset   = 19
	)
	length = int(binary.NativeEndian.Uint16(record[lengthOffset:]))
	entry = Entry{Name: string(text.CString(record[nameOffset:length])), ID: binary.NativeEndian.Uint64(record)}
	return entry, record[typeOffset] == unix.DT_REG, length
}

// Identify implements Files.
func (l *Live) Identify(name string) (uint64, error) {
	var stat unix.Stat_t
	err := l.at(name, func(dir int, name string) error { return unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return stat.Ino, err
}

// LinkName implements Files.
func (l *Live) LinkName(name string) (string, error) {
	target, err := l.LinkTarget(name)
	if err != nil {
		return "", err
	}
	return path.Base(target), nil
}

// LinkTarget returns all of a symbolic link's target. It is for questions, which decide what of it is recorded.
func (l *Live) LinkTarget(name string) (target string, err error) {
	err = l.at(name, func(dir int, name string) error {
		buffer, _ := scratch.Get().(*[unix.PathMax]byte)
		defer scratch.Put(buffer)
		n, err := unix.Readlinkat(dir, name, buffer[:])
		if err == nil {
			target = string(buffer[:n])
		}
		if errors.Is(err, unix.EINVAL) {
			return unix.ENOENT // The file exists, but is not a link.
		}
		return err
	})
	return target, err
}
