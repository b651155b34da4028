package devlink

import (
	"errors"
	"slices"
	"testing"

	"github.com/otelrdma/otelrdma/internal/fault"
	"github.com/otelrdma/otelrdma/internal/netlink/netlinktest"
)

// The lab tests the question against the kernel. Here are the replies that it does not give.

const address = "0000:3b:00.0"

func reply(device string, reporter ...[]byte) []byte {
	return slices.Concat(netlinktest.Attribute(attrDevice, []byte(device+"\x00")), netlinktest.Attribute(attrReporter, reporter...))
}

var (
	name    = netlinktest.Attribute(attrName, []byte("fw\x00"))
	inError = netlinktest.Attribute(attrState, []byte{1})
)

func TestReporters(t *testing.T) {
	var got []Reporter
	for _, message := range [][]byte{
		reply("0000:3b:00.1", name, inError),
		reply(address, name, inError, netlinktest.Number(attrErrors, 1<<40), netlinktest.Number(attrRecoveries, 2)),
	} {
		var err error
		if got, err = appendReporter(got, message, address); err != nil {
			t.Fatal(err)
		}
	}
	if want := []Reporter{{Name: "fw", Port: -1, Errors: 1 << 40, Recoveries: 2}}; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAReporterWithoutAStateIsNotHealthy(t *testing.T) {
	for _, message := range [][]byte{reply(address, name), reply(address, inError), reply(address, name, inError)[:22]} {
		if got, err := appendReporter(nil, message, address); !errors.Is(err, fault.ErrMalformed) || len(got) > 0 {
			t.Errorf("%x: %+v, %v", message, got, err)
		}
	}
}

func FuzzReporter(f *testing.F) {
	f.Add(reply(address, name, inError))
	f.Fuzz(func(t *testing.T, message []byte) {
		got, err := appendReporter(nil, message, address)
		if len(got) > 0 && (err != nil || got[0].Name == "") {
			t.Errorf("%+v, %v", got, err)
		}
	})
}
