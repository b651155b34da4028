// Package root decides what a root names: a live host, a tree of files or a recording.
//
// It is a package of its own because it needs both host and recording, and recording imports host.
package root

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/recording"
)

// Open returns the Kernel behind a root. "" and "/" are this host, whatever it has.
func Open(root string) (host.Kernel, error) {
	if root == "" || root == "/" {
		return host.OpenDirectory("/"), nil
	}
	k, err := open(root)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fault.Wrap(fmt.Sprintf("root %q", root), err)
	}
	return k, nil
}

func open(root string) (host.Kernel, error) {
	root, err := filepath.Abs(root) // The process may change its working directory later.
	if err != nil {
		return nil, err
	}
	file, err := os.Open(root)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		r, err := recording.Read(file)
		if err != nil {
			return nil, err
		}
		return r.Play(false), nil
	}
	if !has(root, "sys") && !has(root, "proc") {
		// An empty directory is a host without RDMA. Any other is a mistake, such as /host/sys for /host.
		if entries, _ := file.ReadDir(1); len(entries) > 0 {
			return nil, fmt.Errorf("%w: it holds neither sys/ nor proc/; give the directory above those", fault.ErrMalformed)
		}
	}
	return host.OpenDirectory(root), nil
}

func has(root, name string) bool {
	_, err := os.Stat(filepath.Join(root, name))
	return !errors.Is(err, fs.ErrNotExist)
}
