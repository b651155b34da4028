package host

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// These functions read a Tree with plain system calls. Package os makes ten for a small file, of which three are needed.

func openCopy(path string, flags int) (Descriptor, error) {
	fd, err := uninterrupted(func() (int, error) { return unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|flags, 0) })
	return Descriptor(fd), err
}

// readCopy reads a file to its end. With isAttribute, a read that leaves room in the buffer is taken for the last, as in
// sysfs itself. That does not hold for the files of a real /proc, which a Tree may have.
func readCopy(path string, buffer []byte, isAttribute bool) ([]byte, error) {
	file, err := openCopy(path, 0)
	if err != nil {
		return nil, err
	}
	defer file.close()
	content := buffer[:0]
	if cap(content) == 0 {
		content = make([]byte, 0, usualSize)
	}
	for len(content) <= MaxFileSize {
		// Most files are one short value, so only those that fill the buffer are asked for their size.
		if len(content) == cap(content) {
			var stat unix.Stat_t
			if unix.Fstat(int(file), &stat) == nil && stat.Size > MaxFileSize {
				break
			}
			content = slices.Grow(content, max(int(stat.Size)+1-len(content), len(content)))
		}
		n, err := file.Read(content[len(content):cap(content)])
		if err != nil {
			return nil, err
		}
		content = content[:len(content)+n]
		if n == 0 || isAttribute && len(content) < min(cap(content), MaxFileSize) {
			return content, nil
		}
	}
	return nil, ErrTooLarge
}

func listCopy(path string) ([]Entry, error) {
	dir, err := openCopy(path, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.close()
	return dir.list(func(entry Entry, isRegular bool) (Entry, bool) {
		if isRegular {
			return entry, true
		}
		id, err := identifyAt(int(dir), entry.Name)
		return Entry{Name: entry.Name, ID: id}, !errors.Is(err, unix.ENOENT)
	})
}

func identifyCopy(path string) (uint64, error) { return identifyAt(unix.AT_FDCWD, path) }

// identifyAt adds the time of an entry's creation to the number of its inode, because ordinary file systems give a freed
// number to the next entry. A regular file has the number alone, which a listing knows without asking: what comes and
// goes, such as a device or a module, is a directory or a link.
func identifyAt(dir int, path string) (uint64, error) {
	var extended unix.Statx_t
	err := unix.Statx(dir, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME, &extended)
	if errors.Is(err, unix.ENOENT) {
		return 0, err
	}
	if err != nil { // An old kernel has no statx, and a container may forbid it.
		var plain unix.Stat_t
		err = unix.Fstatat(dir, path, &plain, unix.AT_SYMLINK_NOFOLLOW)
		return plain.Ino, err
	}
	if extended.Mode&unix.S_IFMT == unix.S_IFREG {
		return extended.Ino, nil
	}
	return extended.Ino<<32 ^ uint64(extended.Btime.Sec*1e9+int64(extended.Btime.Nsec)), nil
}
