//go:build lab

package lab

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rdma"
	"github.com/otelrdma/otelrdma/test/guest"
)

// countDescriptors returns how many of this process's descriptors have a target with this prefix.
func countDescriptors(t *testing.T, prefix string) int {
	t.Helper()
	links, err := filepath.Glob("/proc/self/fd/*")
	guest.Must(t, err)
	count := 0
	for _, link := range links {
		// The descriptor that listed the directory is gone by now, and has no target.
		target, _ := os.Readlink(link)
		if strings.HasPrefix(target, prefix) {
			count++
		}
	}
	return count
}

func TestReadersKeepWhatTheirOptionsAllow(t *testing.T) {
	guest.AddPort(t, guest.InfiniBand)
	for _, c := range []struct {
		options        []readers.Option
		files, sockets int
	}{
		{[]readers.Option{readers.WithMaxOpenFiles(0)}, 0, 0},
		{[]readers.Option{readers.WithMaxOpenFiles(3), readers.WithKeptSockets()}, 3, 1},
	} {
		filesBefore := countDescriptors(t, "/sys/")
		socketsBefore := countDescriptors(t, "socket:")
		wantKept := func(wantFiles, wantSockets int) {
			t.Helper()
			files := countDescriptors(t, "/sys/") - filesBefore
			sockets := countDescriptors(t, "socket:") - socketsBefore
			if files != wantFiles || sockets != wantSockets {
				t.Errorf("%d files and %d sockets are open, want %d and %d", files, sockets, wantFiles, wantSockets)
			}
		}
		h, err := readers.OpenWith("/", c.options...)
		guest.Must(t, err)
		device, err := rdma.NewReader(h).Device("mlx5_0")
		guest.Must(t, err)
		port, err := device.OpenPort(1)
		guest.Must(t, err)
		_, err = port.Counters(nil)
		guest.Must(t, err)
		wantKept(c.files, c.sockets)

		port.Close()
		guest.Must(t, h.Close())
		guest.Must(t, h.Close())
		wantKept(0, 0)
	}
}
