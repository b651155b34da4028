package semconv_test

import (
	"fmt"

	"github.com/otelrdma/otelrdma/semconv"
)

// This lists the metrics that the essential preset keeps of one family.
func Example() {
	for _, m := range semconv.All() {
		if m.Family == semconv.FamilyRTRS && m.Essential {
			fmt.Println(m.Name, m.Kind, m.Unit)
		}
	}
	// Output:
	// rdma.rtrs.io counter By
	// rdma.rtrs.reconnects counter {attempt}
	// rdma.rtrs.path.up updown 1
}

func ExampleLookup() {
	m, found := semconv.Lookup(semconv.PauseTime)
	if !found {
		return
	}
	fmt.Printf("%s is a %s in %q, of the family %s.\n", m.Name, m.Kind, m.Unit, m.Family)
	fmt.Println("Its values are floats:", m.IsFloat())
	// Output:
	// rdma.port.pause.time is a counter in "s", of the family ethtool.
	// Its values are floats: true
}
