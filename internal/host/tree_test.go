//go:build unix

package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// treeOfLinks returns a tree with a directory sys/copied, and a link in sys for each name.
func treeOfLinks(t *testing.T, targets map[string]string) Tree {
	tree := Tree{Root: t.TempDir()}
	if err := os.MkdirAll(filepath.Join(tree.Root, "sys", "copied"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, target := range targets {
		if err := os.Symlink(target, filepath.Join(tree.Root, "sys", name)); err != nil {
			t.Fatal(err)
		}
	}
	return tree
}

// A loop stands for any failure here, since permissions would not stop a test that runs as root.
func TestALinkThatCannotBeReadIsNotMissing(t *testing.T) {
	tree := treeOfLinks(t, map[string]string{"loop": "loop"})
	for path, want := range map[string]error{
		"sys/loop":        nil,
		"sys/missing":     fs.ErrNotExist,
		"sys/copied":      fs.ErrNotExist,
		"sys/loop/driver": syscall.ELOOP,
	} {
		if _, err := tree.LinkTarget(path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func TestATreeRefusesAFileWithoutAnEnd(t *testing.T) {
	tree := treeOfLinks(t, map[string]string{"endless": "/dev/zero"})
	if _, err := tree.ReadFile("sys/endless", nil); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want %v", err, ErrTooLarge)
	}
}
