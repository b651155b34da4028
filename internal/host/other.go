//go:build !linux

package host

import (
	"errors"
	"os"
)

// OpenDirectory returns the Kernel for a directory. Only Linux has a live one.
func OpenDirectory(root string) Kernel { return Tree{Root: root} }

func descriptorLimit() int64 { return 0 }

func runningRelease() string { return "" }

func identifyCopy(path string) (uint64, error) {
	_, err := os.Lstat(path)
	return 0, bare(err)
}

type descriptor struct{}

func (descriptor) readOnce([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
func (descriptor) close()                          {}
