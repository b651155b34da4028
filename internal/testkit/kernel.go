package testkit

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/otelrdma/otelrdma/internal/host"
)

// Kernel is a host in memory, whose files and questions can be made to fail and to hang.
type Kernel struct {
	// Sockets has the answers to the usual questions, and may be changed between collections. For others, see [Answers].
	Sockets Sockets

	mu        sync.Mutex
	root      entry
	lastID    uint64
	questions map[string]answerer // by section
	inside    map[uint64]*Kernel  // by network namespace
	hooks     map[string]func() error
	reads     map[string]int
}

// entry is a file, a link or a directory.
type entry struct {
	id       uint64
	content  string // or a link's target
	isLink   bool
	children map[string]*entry
}

// NewKernel returns a host that has nothing.
func NewKernel() *Kernel {
	k := &Kernel{
		questions: map[string]answerer{},
		inside:    map[uint64]*Kernel{},
		hooks:     map[string]func() error{},
		reads:     map[string]int{},
	}
	k.Sockets = socketsOf(k)
	return k
}

// find returns the entry at a path. If there is none, it either creates it with its directories or returns nil.
func (k *Kernel) find(name string, create bool) *entry {
	at := &k.root
	for element := range strings.SplitSeq(name, "/") {
		if at.children[element] == nil {
			if !create {
				return nil
			}
			if at.children == nil {
				at.children = map[string]*entry{}
			}
			k.lastID++
			at.children[element] = &entry{id: k.lastID}
		}
		at = at.children[element]
	}
	return at
}

// Write sets a file's content.
func (k *Kernel) Write(name, content string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.find(name, true).content = content
}

// Put takes lines of "name content" or "name -> target", with names relative to dir.
func (k *Kernel) Put(dir string, lines ...string) {
	for line := range strings.Lines(strings.Join(lines, "\n")) {
		name, content, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == "" {
			continue
		}
		target, isLink := strings.CutPrefix(content, "-> ")
		k.mu.Lock()
		file := k.find(path.Join(dir, name), true)
		file.content = target
		file.isLink = isLink
		if !isLink {
			file.content += "\n"
		}
		k.mu.Unlock()
	}
}

// Move renames an entry within its directory, or removes it if the new name is "".
func (k *Kernel) Move(name, newName string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	dir := k.find(path.Dir(name), true)
	if newName != "" {
		dir.children[newName] = dir.children[path.Base(name)]
	}
	delete(dir.children, path.Base(name))
}

// Remove removes an entry and all below it.
func (k *Kernel) Remove(name string) { k.Move(name, "") }

// Hook runs before each read of what matches a path.Match pattern, and may fail or block it. A nil hook
// removes the pattern's.
//
// A question has the name "<section>/<key>", such as "ethtool/eth0" or "ebpf/rds". Three have shorter ones:
// "netlink/counters/<device index>" for all ports of a device, "netlink/owners/<device index>", and "ebpf" for the NFS server.
func (k *Kernel) Hook(pattern string, hook func() error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if hook == nil {
		delete(k.hooks, pattern)
		return
	}
	k.hooks[pattern] = hook
}

// Fail makes reads fail.
func (k *Kernel) Fail(pattern string, err error) { k.Hook(pattern, func() error { return err }) }

// Hang blocks reads until the returned function is called, or the test ends.
func (k *Kernel) Hang(t testing.TB, pattern string) (release func()) {
	released := make(chan struct{})
	k.Hook(pattern, func() error {
		<-released
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

// Reads returns how often anything whose name contains fragment has been asked for.
func (k *Kernel) Reads(fragment string) (count int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, reads := range k.reads {
		if strings.Contains(name, fragment) {
			count += reads
		}
	}
	return count
}

// ForgetReads starts the counts of Reads again.
func (k *Kernel) ForgetReads() {
	k.mu.Lock()
	defer k.mu.Unlock()
	clear(k.reads)
}

// touch counts a read and runs its hook, which may block and so runs without the lock.
func (k *Kernel) touch(name string) error {
	k.mu.Lock()
	k.reads[name]++
	var hook func() error
	for pattern, candidate := range k.hooks {
		if matches, _ := path.Match(pattern, name); matches {
			hook = candidate
		}
	}
	k.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook()
}

func lookUp[T any](k *Kernel, name string, use func(*entry) T) (T, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if found := k.find(name, false); found != nil {
		return use(found), nil
	}
	var nothing T
	return nothing, fs.ErrNotExist
}

// ReadFile implements host.Files.
func (k *Kernel) ReadFile(name string, buffer []byte) ([]byte, error) {
	if err := k.touch(name); err != nil {
		return nil, err
	}
	return lookUp(k, name, func(e *entry) []byte { return append(buffer[:0], e.content...) })
}

// List implements host.Files.
func (k *Kernel) List(name string) ([]host.Entry, error) {
	if err := k.touch(name); err != nil {
		return nil, err
	}
	return lookUp(k, name, func(e *entry) (entries []host.Entry) {
		for _, name := range slices.Sorted(maps.Keys(e.children)) {
			entries = append(entries, host.Entry{Name: name, ID: e.children[name].id})
		}
		return entries
	})
}

// Identify implements host.Files.
func (k *Kernel) Identify(name string) (uint64, error) {
	return lookUp(k, name, func(e *entry) uint64 { return e.id })
}

// LinkName implements host.Files.
func (k *Kernel) LinkName(name string) (string, error) {
	found, err := lookUp(k, name, func(e *entry) entry { return *e })
	if !found.isLink {
		return "", cmp.Or(err, fs.ErrNotExist)
	}
	return path.Base(found.content), nil
}

// Inside returns the host as another network namespace sees it, which at first has nothing.
// The namespace is found only if it is in Sockets.Namespaces, and its process in Sockets.Processes.
func (k *Kernel) Inside(namespace uint64) *Kernel {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.inside[namespace] == nil {
		k.inside[namespace] = NewKernel()
	}
	return k.inside[namespace]
}

// Enter implements host.Kernel.
func (k *Kernel) Enter(namespace host.Namespace) host.Kernel { return k.Inside(namespace.ID) }

// Hold implements host.Kernel.
func (k *Kernel) Hold() {}

// Release implements host.Kernel.
func (k *Kernel) Release() {}

// Close implements host.Kernel.
func (k *Kernel) Close() error { return nil }

// Tree writes the files to a new directory, each changed by edit if that is not nil.
func (k *Kernel) Tree(t testing.TB, edit func(string) string) string {
	t.Helper()
	var write func(name string, e *entry) error
	write = func(name string, e *entry) error {
		switch {
		case e.isLink:
			return os.Symlink(e.content, name)
		case e.children == nil && edit != nil:
			return os.WriteFile(name, []byte(edit(e.content)), 0o600)
		case e.children == nil:
			return os.WriteFile(name, []byte(e.content), 0o600)
		}
		err := os.MkdirAll(name, 0o750)
		for child, e := range e.children {
			err = cmp.Or(err, write(filepath.Join(name, child), e))
		}
		return err
	}
	root := t.TempDir()
	k.find("sys/kernel", true)
	if err := write(root, &k.root); err != nil {
		t.Fatal(err)
	}
	return root
}
