package child

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// output is where the child writes.
//
// Whoever reads a pipe or a socket waits until every writer has closed it, and a child that is killed while a thread
// is stuck closes nothing. So the child never gets the caller's pipes and sockets, but pipes to the parent. It does get
// a terminal or a file: nobody waits for their end, and the work has to see a terminal's size and a full disk's error.
type output struct {
	stdout, stderr *os.File
	relays         []*relay
}

func openOutput() (*output, error) {
	stdout, stdoutErr := os.Stdout.Stat()
	stderr, stderrErr := os.Stderr.Stat()
	if err := errors.Join(stdoutErr, stderrErr); err != nil {
		return nil, err
	}

	o := &output{stdout: os.Stdout, stderr: os.Stderr}
	var err error
	if isStream(stdout) {
		o.stdout, err = o.addRelay(os.Stdout)
		if err != nil {
			return nil, err
		}
	}
	if isStream(stderr) && os.SameFile(stdout, stderr) {
		// After 2>&1, only a shared pipe keeps messages and results in the order in which they were written.
		o.stderr = o.stdout
	} else if isStream(stderr) {
		o.stderr, err = o.addRelay(os.Stderr)
		if err != nil {
			return nil, errors.Join(err, o.finish())
		}
	}
	return o, nil
}

func isStream(file fs.FileInfo) bool {
	return file.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// addRelay returns a pipe whose content is copied to destination.
func (o *output) addRelay(destination *os.File) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &relay{reader: reader, writer: writer, done: make(chan error, 1)}
	o.relays = append(o.relays, r)
	go func() {
		err := r.copyTo(destination)
		// After a failure, this makes the child's writes fail too. They would otherwise block on the full pipe.
		_ = reader.Close()
		r.done <- err
	}()
	return writer, nil
}

// finish returns once all that the child has written so far has been passed on.
func (o *output) finish() error {
	var errs []error
	for _, r := range o.relays {
		_ = r.reader.SetReadDeadline(time.Now()) // This fails only if the copying has ended.
		errs = append(errs, <-r.done, r.writer.Close())
	}
	return errors.Join(errs...)
}

// relay copies from a pipe. It cannot wait for the pipe's end, for the reason given at output, so a deadline stops it.
type relay struct {
	reader, writer *os.File
	done           chan error
}

// copyTo copies until the reader's deadline, and then what is still in the pipe. If the caller has closed the
// destination, as head does, Go ends this process with SIGPIPE, just as it would without a child.
func (r *relay) copyTo(destination *os.File) error {
	_, err := io.Copy(destination, r.reader)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	if err := r.reader.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	// TIOCINQ is another name for FIONREAD, which pipe_ioctl in fs/pipe.c answers with the number of unread bytes.
	unread, err := unix.IoctlGetUint32(int(r.reader.Fd()), unix.TIOCINQ)
	if err != nil {
		return err
	}
	_, err = io.CopyN(destination, r.reader, int64(unread))
	return err
}
