package agent

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

// isJournal reports whether out is systemd's journal. systemd gives the device and inode of that stream in
// JOURNAL_STREAM (systemd.exec(5)). They must be compared, since a process whose output goes elsewhere inherits the variable.
func isJournal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}
