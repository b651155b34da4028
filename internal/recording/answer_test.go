package recording_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/otelrdma/otelrdma/internal/recording"
	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestFirmwareThatGivesOnlyErrorsFailsItsCheckInAReplay(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.EIO, syscall.ETIMEDOUT, syscall.ENXIO} {
		k := testkit.NewKernel()
		k.AddMLX5("a")
		k.Fail(testkit.PortDir("a")+"/*", errno)
		for _, redact := range []bool{false, true} {
			c := testkit.NewCollector(t, open(t, take(t, k, redact, func() {})).Play(false))
			c.Want("check.failing unresponsive -> 1")
		}
	}
}

// Code that compares an error with an error number must come to the same result in a replay. Files for Linux alone are
// left out, since they run only on a live host.
func TestEveryErrorNumberThatIsComparedIsRecorded(t *testing.T) {
	// These mean that something is absent, which a recording shows by having no entry.
	absent := []string{"ENOENT", "ENOTDIR", "ENODEV"}
	errno := regexp.MustCompile(`syscall\.(E[A-Z]+)\b`)
	found := 0
	visit := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "mlx5": // Flow counters are never recorded.
			return fs.SkipDir
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, "_linux.go"):
			return nil
		}
		for _, match := range errno.FindAllStringSubmatch(string(read(t, path)), -1) {
			found++
			_, replayed := recording.Answers[string]{"key": {Error: "text", Kind: match[1]}}.Get("key")
			if _, isKept := errors.AsType[syscall.Errno](replayed); !isKept && !slices.Contains(absent, match[1]) {
				t.Errorf("%s uses %s; add that to errorKinds", path, match[1])
			}
		}
		return nil
	}
	for _, dir := range []string{"internal", "readers"} {
		testkit.Must(t, filepath.WalkDir(testkit.Repository(dir), visit))
	}
	if found == 0 {
		t.Error("no error number was found in the source")
	}
}
