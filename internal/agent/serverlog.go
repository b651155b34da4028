package agent

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// serverLog takes the complaints of net/http and exporter-toolkit, one for each Write. Anybody who can reach the port can
// cause one, so it logs the first and then one in remindEvery.
type serverLog struct {
	log           *slog.Logger
	webConfigFile string

	mu sync.Mutex
	// The file's faults are counted apart, so that the noise of a port scanner cannot hide them.
	ofClients, ofFile throttle
	fileFault         string // the last one
}

func (l *serverLog) Write(complaint []byte) (int, error) {
	// A probe opens a connection and closes it without a word. That is no fault, and must not take a real one's turn in the log.
	if bytes.HasSuffix(complaint, []byte(": EOF\n")) {
		return len(complaint), nil
	}
	// A certificate that cannot be loaded is reported like any other failed handshake, so the files are asked who is at fault.
	_, err := checkWebConfig(l.webConfigFile)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.logFileFault(err.Error())
	} else {
		l.logClientFault(string(complaint))
	}
	return len(complaint), nil
}

// reportFile logs a fault of the file that the toolkit does not take for one.
func (l *serverLog) reportFile(fault string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.logFileFault(fault)
}

func (l *serverLog) logFileFault(fault string) {
	if fault != l.fileFault {
		l.fileFault = fault
		l.ofFile = throttle{}
	}
	if _, due := l.ofFile.admit(); due {
		l.log.Error("scrapes fail until this is corrected: " + fault)
	}
}

func (l *serverLog) logClientFault(complaint string) {
	skipped, due := l.ofClients.admit()
	if !due {
		return
	}
	// The complaint may quote the client, at any length.
	message := fmt.Sprintf("a connection to --listen failed: %.400s", strings.TrimSpace(withoutSecrets(complaint)))
	if skipped > 0 {
		message += fmt.Sprintf(" (and %d more since the last such line)", skipped)
	}
	l.log.Warn(message)
}

// throttle admits one event in remindEvery. Its zero value admits the next.
type throttle struct {
	admittedAt time.Time
	skipped    int
}

// admit reports whether this event is to be logged, and if so, how many have been skipped since the last that was.
func (t *throttle) admit() (skipped int, due bool) {
	if time.Since(t.admittedAt) < remindEvery {
		t.skipped++
		return 0, false
	}
	skipped = t.skipped
	*t = throttle{admittedAt: time.Now()}
	return skipped, true
}
