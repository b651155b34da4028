package ethtool_test

import (
	"strings"
	"testing"

	"github.com/otelrdma/otelrdma/internal/testkit"
	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/ethtool"
)

// Cut to 15 bytes, this alternative name of one virtual function would be the name of another.
func TestANameTooLongForTheRequestIsRefused(t *testing.T) {
	host, err := readers.Open("/")
	testkit.Must(t, err)
	defer host.Close()
	_, err = ethtool.NewReader(host, "enp175s0f0np0v12").Statistics()
	if err == nil || !strings.Contains(err.Error(), "longer than 15 bytes") {
		t.Errorf("got %v", err)
	}
}
