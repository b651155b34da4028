package ethtool

import (
	"errors"

	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/nldev"
	"github.com/otelrdma/otelrdma/internal/redact"
)

// statisticsQuestion asks for the statistics of the netdev with a name.
var statisticsQuestion = host.Declare(host.Declaration[string, []nldev.Counter]{
	Live:           askDriver,
	Section:        "ethtool",
	Key:            host.NameKey[string],
	RedactKey:      redact.Netdev,
	RedactAnswer:   nldev.KeepCounters,
	HarmlessErrors: []error{errNamesKeepChanging, errNameTooLong},
})

var (
	errNamesKeepChanging = errors.New("the names of the statistics keep changing")
	errNameTooLong       = errors.New("the name is longer than 15 bytes; give the netdev's own name, and not an alternative one")
)
