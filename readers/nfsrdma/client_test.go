package nfsrdma

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/readers"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mountBlock returns a block of mountstats for the export filer:/<name> on /mnt/<name>.
func mountBlock(name string, sends int) string {
	return fmt.Sprintf("device filer:/%[1]s mounted on /mnt/%[1]s with fstype nfs4 statvers=1.1\n"+
		"\topts:\trw,vers=4.2,proto=rdma,port=20049\n\txprt:\trdma 0 0 1 2 7 %[2]d %[2]d 0 5 0\n", name, sends)
}

// manyMounts returns mountstats for mounts of one server name that share no transport.
func manyMounts(count int) string {
	var file strings.Builder
	for i := range count {
		file.WriteString(mountBlock(fmt.Sprint(i), 1_000_000-i))
	}
	return file.String()
}

func TestComparisonsGrowLinearlyWithMounts(t *testing.T) {
	comparisons := func(count int) (made int) {
		mounts, err := parseMountstats([]byte(manyMounts(count)))
		must(t, err)
		transports := distinctTransports(mounts, func(earlier, later *mount) bool {
			made++
			return earlier.couldBecome(later)
		})
		if len(transports) != count {
			t.Errorf("%d mounts have %d transports", count, len(transports))
		}
		return made
	}
	few, many := comparisons(200), comparisons(2000)
	if many > 12*few {
		t.Errorf("200 mounts take %d comparisons, and 2000 take %d", few, many)
	}
}

func TestASharedTransportIsListedOnceAmongManyMounts(t *testing.T) {
	const count = 500
	// The first transport has been idle, and the last has sent one more request.
	again := mountBlock("first", 1_000_000) + mountBlock("last", 1_000_000-(count-1)+1)
	mounts, err := parseMountstats([]byte(manyMounts(count) + again))
	must(t, err)
	if got := len(distinctTransports(mounts, (*mount).couldBecome)); got != count {
		t.Errorf("got %d transports, want %d", got, count)
	}
}

// BenchmarkManyMounts reports how many times longer 20,000 mounts take than 2,000. Linear growth gives about 10.
func BenchmarkManyMounts(b *testing.B) {
	for _, withTable := range []bool{false, true} {
		b.Run(fmt.Sprint("mount table=", withTable), func(b *testing.B) {
			few, many := readerOfMounts(b, 2000, withTable), readerOfMounts(b, 20_000, withTable)
			timed := func(r *Reader) time.Duration {
				start := time.Now()
				_, err := r.Transports()
				must(b, err)
				return time.Since(start)
			}
			var fewTime, manyTime time.Duration
			for b.Loop() {
				fewTime += timed(few)
				manyTime += timed(many)
			}
			b.ReportMetric(float64(manyTime)/float64(fewTime), "ratio")
		})
	}
}

func readerOfMounts(b *testing.B, count int, withTable bool) *Reader {
	root := b.TempDir()
	must(b, os.MkdirAll(filepath.Join(root, "proc/self"), 0o750))
	must(b, os.WriteFile(filepath.Join(root, mountstatsPath), []byte(manyMounts(count)), 0o600))
	if withTable {
		var table strings.Builder
		for i := range count {
			fmt.Fprintf(&table, "filer:/%[1]d /mnt/%[1]d nfs4 rw,proto=rdma,addr=2001:db8::%[1]x 0 0\n", i)
		}
		must(b, os.WriteFile(filepath.Join(root, "proc/self/mounts"), []byte(table.String()), 0o600))
	}
	host, err := readers.Open(root)
	must(b, err)
	return NewReader(host)
}
