package ports

import (
	"errors"
	"slices"
	"time"

	"github.com/otelrdma/otelrdma/readers/rdma"
)

// standardFiles reads the files of a port's counters/. Each costs a firmware command, so between the slow rounds it
// reads only those that are expected to move, and repeats the others.
type standardFiles struct {
	*port
	reader *rdma.Port
	// wants reports whether a file is needed at all.
	wants func(file string) bool

	byName map[string]*standardFile
	// ordered has the same files, in the order in which they were first read.
	ordered []*standardFile
	// counters is the memory of the last result.
	counters []rdma.Counter
}

// standardFile is what is remembered of one file, if there is a slow interval.
type standardFile struct {
	rdma.Counter
	slowValue
	// everyTime is set for a file that is read in every collection.
	everyTime bool
	// hasValue is set once it has been read, and answered while its last read has succeeded.
	hasValue, answered bool
	// spared is set if the running collection has found the file there, and left it alone.
	spared bool
}

// standardValues is the result of a read.
type standardValues struct {
	// all has the counters that were read, followed by those that are repeated.
	all       []rdma.Counter
	readCount int
	// repeatedSince is when the oldest of the repeated ones was read.
	repeatedSince time.Time
}

func (v standardValues) read() []rdma.Counter     { return v.all[:v.readCount] }
func (v standardValues) repeated() []rdma.Counter { return v.all[v.readCount:] }

func (v standardValues) has(name string) bool {
	return slices.ContainsFunc(v.all, func(c rdma.Counter) bool { return c.Name == name })
}

// read returns values that are valid until its next call. mustAsk says that the firmware is to be asked something even
// if no file is due, because no other read would show whether it answers.
func (f *standardFiles) read(mustAsk bool) (standardValues, error) {
	if !f.slow.isOn() {
		counters, err := f.reader.Counters(f.wants)
		return standardValues{all: counters, readCount: len(counters)}, err
	}

	f.counters = f.counters[:0]
	for _, file := range f.ordered {
		file.spared = false
	}
	readsAll := f.filesOutdated.Swap(false)
	if mustAsk && len(f.ordered) > 0 && !slices.ContainsFunc(f.ordered, f.isDue) {
		f.ordered[0].expire()
	}
	sawChange, err := f.readFiles(func(file *standardFile) bool {
		file.spared = !readsAll && !f.isDue(file)
		return !file.spared
	})
	if sawChange {
		_, restErr := f.readFiles(func(file *standardFile) bool { return file.spared })
		err = errors.Join(err, restErr)
	}
	return f.withRepeated(), err
}

func (f *standardFiles) isDue(file *standardFile) bool {
	if file.Name == linkDownedFile && !f.netdevShowsFlaps.Load() {
		return true
	}
	return file.everyTime || f.slow.isDue(&file.slowValue)
}

// readFiles adds the files that pass the test to f.counters. It reports whether they show that the others may have
// changed too: the link has been down, or the firmware has begun to refuse.
func (f *standardFiles) readFiles(test func(*standardFile) bool) (sawChange bool, err error) {
	var asked []*standardFile
	counters, err := f.reader.Counters(func(name string) bool {
		if !f.wants(name) {
			return false
		}
		file := f.file(name)
		if !test(file) {
			return false
		}
		asked = append(asked, file)
		return true
	})
	f.counters = append(f.counters, counters...)

	for _, file := range asked {
		file.spared = false
		at := slices.IndexFunc(counters, func(c rdma.Counter) bool { return c.Name == file.Name })
		if at < 0 {
			sawChange = sawChange || file.answered
			file.answered = false
			file.expire()
			continue
		}
		moved := file.hasValue && counters[at].Value != file.Value
		sawChange = sawChange || moved && file.Name == linkDownedFile
		file.Value = counters[at].Value
		file.hasValue = true
		file.answered = true
		f.slow.noteRead(&file.slowValue, moved)
	}
	return sawChange, err
}

// withRepeated adds the last values of the files that the collection has left alone.
func (f *standardFiles) withRepeated() standardValues {
	values := standardValues{readCount: len(f.counters)}
	for _, file := range f.ordered {
		if !file.spared || !file.answered {
			continue
		}
		f.counters = append(f.counters, file.Counter)
		if values.repeatedSince.IsZero() || file.readAt.Before(values.repeatedSince) {
			values.repeatedSince = file.readAt
		}
	}
	values.all = f.counters
	return values
}

func (f *standardFiles) file(name string) *standardFile {
	file := f.byName[name]
	if file == nil {
		file = &standardFile{Counter: rdma.Counter{Name: name}, everyTime: f.isReadEveryTime(name)}
		if f.byName == nil {
			f.byName = map[string]*standardFile{}
		}
		f.byName[name] = file
		f.ordered = append(f.ordered, file)
	}
	return file
}

// isReadEveryTime is true for all but multicast traffic, and for the file by which InfiniBand shows congestion.
func (f *standardFiles) isReadEveryTime(name string) bool {
	switch name {
	case receivedDataFile, sentDataFile, "port_rcv_packets", "port_xmit_packets", "unicast_rcv_packets", "unicast_xmit_packets":
		return true
	case "port_xmit_wait":
		return !f.isEthernet()
	}
	return false
}
