package host

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/nldev"
)

// Tree is a directory of copied files. Nothing of the running host is mixed in.
type Tree struct {
	noSockets
	Root string
}

// locate does not clean the path: after a link, ".." is the parent of the link's target.
func (t Tree) locate(path string) string {
	return filepath.Clean(t.Root) + string(filepath.Separator) + filepath.FromSlash(path)
}

// ReadFile implements Files.
func (t Tree) ReadFile(path string, buffer []byte) ([]byte, error) {
	file, err := os.Open(t.locate(path))
	if rest, ok := strings.CutPrefix(path, "proc/self/"); ok && errors.Is(err, fs.ErrNotExist) {
		file, err = os.Open(t.locate("proc/1/" + rest))
	}
	if err != nil {
		return nil, bare(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, errTooLarge
	}
	content := bytes.NewBuffer(buffer[:0])
	if _, err := content.ReadFrom(io.LimitReader(file, MaxFileSize+1)); err != nil {
		return nil, bare(err)
	}
	if content.Len() > MaxFileSize {
		return nil, errTooLarge
	}
	return content.Bytes(), nil
}

// List implements Files.
func (t Tree) List(path string) ([]Entry, error) {
	dir, err := os.Open(t.locate(path))
	if err != nil {
		return nil, bare(err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(MaxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, bare(err)
	}
	if len(names) > MaxEntries {
		return nil, errTooMany
	}
	slices.Sort(names)
	entries := make([]Entry, 0, len(names))
	for _, name := range names {
		if strings.HasPrefix(name, ".") {
			continue // left by a file manager or an editor
		}
		if id, err := t.Identify(path + "/" + name); !fault.IsAbsent(err) {
			entries = append(entries, Entry{name, id})
		}
	}
	return entries, nil
}

// Identify implements Files.
func (t Tree) Identify(path string) (uint64, error) { return identifyCopy(t.locate(path)) }

// LinkName implements Files.
func (t Tree) LinkName(path string) (string, error) {
	target, err := os.Readlink(t.locate(path))
	if err != nil {
		return "", fs.ErrNotExist // also when copying has turned the link into a directory
	}
	return filepath.Base(target), nil
}

// bare drops the path from an error.
func bare(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// ErrNoSockets is the answer of a root that has only files.
var ErrNoSockets = fmt.Errorf("%w from a tree of files", fault.ErrAbsent)

type noSockets struct{}

func (noSockets) Hold()                              {}
func (noSockets) Release()                           {}
func (noSockets) Close() error                       { return nil }
func (noSockets) Devices() ([]nldev.Device, error)   { return nil, ErrNoSockets }
func (noSockets) RDSTable(int, []byte) (Rows, error) { return Rows{}, ErrNoSockets }
func (noSockets) RDSPerCPU() ([]bpf.Row, error)      { return nil, ErrNoSockets }
func (noSockets) NFSServerTrace() ([]bpf.Row, error) { return nil, ErrNoSockets }
func (noSockets) Process(uint32) (Process, error)    { return Process{}, ErrNoSockets }
func (noSockets) Namespaces() ([]Namespace, error)   { return nil, ErrNoSockets }
func (noSockets) Enter(Namespace) Kernel             { return nil }

func (noSockets) PortStatus(nldev.Port, nldev.Status) (nldev.Status, error) {
	return nldev.Status{}, ErrNoSockets
}

func (noSockets) PortCounters(nldev.Port, []nldev.Counter) ([]nldev.Counter, error) {
	return nil, ErrNoSockets
}

func (noSockets) OptionalCounters(nldev.Port) ([]nldev.Counter, error) { return nil, ErrNoSockets }

func (noSockets) Resources(uint32, []nldev.Counter) ([]nldev.Counter, error) {
	return nil, ErrNoSockets
}

func (noSockets) Ownership(uint32) (nldev.Ownership, error) { return nldev.Ownership{}, ErrNoSockets }

func (noSockets) CounterSets(uint32) (nldev.Ownership, error) { return nldev.Ownership{}, ErrNoSockets }

func (noSockets) Ethtool(string, []nldev.Counter) ([]nldev.Counter, error) { return nil, ErrNoSockets }
