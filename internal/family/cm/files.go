package cm

import (
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/collect"
	"github.com/otelrdma/otelrdma/internal/host"
	"github.com/otelrdma/otelrdma/internal/redact"
	"github.com/otelrdma/otelrdma/internal/topology"
	"github.com/otelrdma/otelrdma/semconv"
)

// A port has these directories, each with a file for every type of message (CM_COUNTER_GROUP in cm.c).
const (
	sentDir       = "cm_tx_msgs"
	receivedDir   = "cm_rx_msgs"
	retriesDir    = "cm_tx_retries"
	duplicatesDir = "cm_rx_duplicates"
)

// The types of message that ask for a connection, and that refuse one.
const (
	request   = "req"
	rejection = "rej"
)

var messageTypes = []string{request, "mra", rejection, "rep", "rtu", "dreq", "drep", "sidr_req", "sidr_rep", "lap", "apr"}

var groups = []struct {
	dir, metric, direction string
	// shownAtZero has the types whose series exist before they have counted anything. A backend cannot see the rise
	// with which a series begins, and the check and the alerts must not miss the first of these.
	shownAtZero []string
}{
	{sentDir, semconv.CMMessages, semconv.Transmit, []string{request, rejection}},
	{receivedDir, semconv.CMMessages, semconv.Receive, []string{request, rejection}},
	{retriesDir, semconv.CMRetries, semconv.Transmit, []string{request}},
	{duplicatesDir, semconv.CMDuplicates, semconv.Receive, nil},
}

// file is one of the files that every port has.
type file struct {
	path                   string // from the port's directory
	metric                 *collect.Metric
	direction, messageType string
	shownAtZero            bool
}

// wantedFiles returns the files of the selected metrics.
func wantedFiles(env *collect.Env) []file {
	var files []file
	for _, g := range groups {
		metric := collect.Named(g.metric)
		if !env.Wants(metric) {
			continue
		}
		for _, messageType := range messageTypes {
			files = append(files, file{
				path:        g.dir + "/" + messageType,
				metric:      metric,
				direction:   g.direction,
				messageType: messageType,
				shownAtZero: slices.Contains(g.shownAtZero, messageType),
			})
		}
	}
	return files
}

// The files hold only counts, so a redacted recording keeps them.
func init() {
	for _, g := range groups {
		path := topology.DeviceClass + "/*/ports/*/" + g.dir + "/{" + strings.Join(messageTypes, ",") + "}"
		host.DeclareFiles(host.FileRule{Path: path, Content: redact.Keep})
	}
}
