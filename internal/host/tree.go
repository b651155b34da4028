package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/fault"
)

// Tree is a directory of copied files. Nothing of the running host is mixed in.
type Tree struct {
	Root string
}

// locate does not clean the path, because after a link ".." is the parent of the link's target.
func (t Tree) locate(path string) string {
	return filepath.Clean(t.Root) + string(filepath.Separator) + filepath.FromSlash(path)
}

// ReadFile implements Files.
func (t Tree) ReadFile(path string, buffer []byte) ([]byte, error) {
	content, err := readCopy(t.locate(path), buffer, strings.HasPrefix(path, "sys/"))
	// A copy that was made from outside the host's namespaces has the files of init in place of self.
	rest, isOwn := strings.CutPrefix(path, "proc/self/")
	if isOwn && errors.Is(err, fs.ErrNotExist) {
		return readCopy(t.locate("proc/1/"+rest), buffer, false)
	}
	return content, err
}

// List implements Files.
func (t Tree) List(path string) ([]Entry, error) {
	entries, err := listCopy(t.locate(path))
	// A file manager or an editor has left these there.
	return slices.DeleteFunc(entries, func(entry Entry) bool { return strings.HasPrefix(entry.Name, ".") }), err
}

// Identify implements Files.
func (t Tree) Identify(path string) (uint64, error) { return identifyCopy(t.locate(path)) }

// LinkName implements Files.
func (t Tree) LinkName(path string) (string, error) {
	target, err := t.LinkTarget(path)
	if err != nil {
		return "", err
	}
	return filepath.Base(target), nil
}

// LinkTarget returns all of a symbolic link's target. It is for questions, which decide what of it is recorded.
func (t Tree) LinkTarget(path string) (string, error) {
	target, err := os.Readlink(t.locate(path))
	if err == nil {
		return filepath.ToSlash(target), nil
	}
	// Copying may have turned the link into a directory. Each system has an error of its own for that.
	if info, statErr := os.Lstat(t.locate(path)); statErr == nil && info.Mode()&fs.ModeSymlink == 0 {
		return "", fs.ErrNotExist
	}
	return "", withoutPath(err)
}

// withoutPath drops the path from an error.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

var errOnlyFiles = fmt.Errorf("%w from a tree of files", fault.ErrAbsent)

// Ask implements Kernel. A tree answers only the questions that have a [Declaration.Tree].
func (t Tree) Ask(call Call) error { return call.runOnTree(t) }

// Enter implements Kernel. A tree lists no namespaces, so it has only one view.
func (t Tree) Enter(Namespace) Kernel { return t }

// Hold implements Kernel.
func (Tree) Hold() {}

// Release implements Kernel.
func (Tree) Release() {}

// Close implements Kernel.
func (Tree) Close() error { return nil }
