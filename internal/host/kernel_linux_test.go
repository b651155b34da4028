package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/fault"
)

func TestLimits(t *testing.T) {
	root := t.TempDir()
	huge, err := os.Create(filepath.Join(root, "huge"))
	if err != nil || huge.Truncate(MaxFileSize+1) != nil || huge.Close() != nil {
		t.Fatal(err)
	}
	for i := range MaxEntries {
		if err := os.Link(huge.Name(), filepath.Join(root, fmt.Sprint(i))); err != nil {
			t.Fatal(err)
		}
	}
	host := NewHost(OpenDirectory(root), 0)
	_, tooLarge := host.Read("huge", nil)
	_, tooMany := host.List(".")
	for _, err := range []error{tooLarge, tooMany} {
		if !errors.Is(err, fault.ErrMalformed) || !strings.Contains(err.Error(), "the limit of") {
			t.Errorf("got %v", err)
		}
	}
}

func TestATreeGivesAFileOfAnySize(t *testing.T) {
	tree := Tree{Root: t.TempDir()}
	for _, dir := range []string{"sys", "proc"} {
		if err := os.Mkdir(filepath.Join(tree.Root, dir), 0o700); err != nil {
			t.Fatal(err)
		}
		for _, size := range []int{0, 1, usualSize - 1, usualSize, usualSize + 1, 4096, 100_000} {
			want := strings.Repeat("x", size)
			if err := os.WriteFile(filepath.Join(tree.Root, dir, "file"), []byte(want), 0o600); err != nil {
				t.Fatal(err)
			}
			for _, buffer := range [][]byte{nil, make([]byte, 4096)} {
				if got, err := tree.ReadFile(dir+"/file", buffer); string(got) != want || err != nil {
					t.Errorf("%s: got %d of %d bytes, and %v", dir, len(got), size, err)
				}
			}
		}
	}
}

// The kernel says that such a file is empty, and gives at most a page of it at a time.
func TestATreeGivesAllOfAFileOfARealProc(t *testing.T) {
	got, err := Tree{Root: "/"}.ReadFile("proc/self/smaps", make([]byte, 1<<20))
	if err != nil || !strings.Contains(string(got), "[stack]") {
		t.Errorf("got %d bytes without the stack, and %v", len(got), err)
	}
}

// keeping counts the descriptors that are handed out.
type keeping struct {
	Tree
	kept int
}

func (k *keeping) keep(string) (Descriptor, error) {
	k.kept++
	return NewLive(k.Root).open("value", 0)
}

func TestDescriptorBudget(t *testing.T) {
	k := &keeping{Tree: Tree{Root: t.TempDir()}}
	if err := os.WriteFile(filepath.Join(k.Root, "value"), []byte(strings.Repeat(" ", 100)+"42\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	host := NewHost(k, 2)
	files := []*File{host.File("value"), host.File("value"), host.File("value")}
	for round, want := range []int{2, 2, 3} {
		for _, file := range files[round/2:] {
			if value, err := file.Uint(); value != 42 || err != nil {
				t.Errorf("read %d, %v", value, err)
			}
		}
		if k.kept != want {
			t.Errorf("round %d: %d descriptors, want %d", round, k.kept, want)
		}
		if round == 1 {
			files[0].Close()
		}
	}
	for _, file := range files {
		file.Close()
	}
}
