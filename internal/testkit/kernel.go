package testkit

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/otelrdma/otelrdma/internal/bpf"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/recording"
)

// Kernel is a host in memory whose files can fail and hang. Its sockets answer from Sockets, which may be changed between collections.
type Kernel struct {
	recording.Replay
	Sockets recording.Moment

	mu     sync.Mutex
	root   entry
	lastID uint64
	hooks  map[string]func() error
	reads  map[string]int
}

type entry struct {
	id       uint64
	content  string
	isLink   bool
	children map[string]*entry
}

// NewKernel returns a host without anything.
func NewKernel() *Kernel {
	k := &Kernel{hooks: map[string]func() error{}, reads: map[string]int{}}
	k.Replay = func() *recording.Moment { return &k.Sockets }
	return k
}

func (k *Kernel) find(name string, create bool) *entry {
	at := &k.root
	for element := range strings.SplitSeq(name, "/") {
		if at.children[element] == nil {
			if !create {
				return nil
			}
			if k.lastID++; at.children == nil {
				at.children = map[string]*entry{}
			}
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
		if file.content, file.isLink = target, isLink; !isLink {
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

// Hook runs before each read of what matches a path.Match pattern, and may fail or block it. nil removes it.
// Sockets have the names "netlink/<request>/<device index>", "ethtool/<netdev>" and "ebpf".
func (k *Kernel) Hook(pattern string, hook func() error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.hooks[pattern] = hook; hook == nil {
		delete(k.hooks, pattern)
	}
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

// PortCounters implements host.Netlink.
func (k *Kernel) PortCounters(port nldev.Port, into []nldev.Counter) ([]nldev.Counter, error) {
	if err := k.touch(fmt.Sprint("netlink/counters/", port.Device)); err != nil {
		return nil, err
	}
	return k.Replay.PortCounters(port, into)
}

// Ownership implements host.Netlink.
func (k *Kernel) Ownership(device uint32) (nldev.Ownership, error) {
	if err := k.touch(fmt.Sprint("netlink/owners/", device)); err != nil {
		return nldev.Ownership{}, err
	}
	return k.Replay.Ownership(device)
}

// Ethtool implements host.Probes.
func (k *Kernel) Ethtool(netdev string, last []nldev.Counter) ([]nldev.Counter, error) {
	if err := k.touch("ethtool/" + netdev); err != nil {
		return nil, err
	}
	return k.Replay.Ethtool(netdev, last)
}

// NFSServerTrace implements host.Probes.
func (k *Kernel) NFSServerTrace() ([]bpf.Row, error) {
	if err := k.touch("ebpf"); err != nil {
		return nil, err
	}
	return k.Replay.NFSServerTrace()
}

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

// Value is a socket's answer.
func Value[T any](value T) recording.Answer[T] { return recording.Answer[T]{Value: value} }

// Counters parses "name value name value ...", with or without colons.
func Counters(words string) (counters []nldev.Counter) {
	for pair := range slices.Chunk(strings.Fields(strings.ReplaceAll(words, ":", " ")), 2) {
		counter := nldev.Counter{Name: pair[0]}
		if _, err := fmt.Sscan(pair[1], &counter.Value); err != nil {
			panic(err)
		}
		counters = append(counters, counter)
	}
	return counters
}
