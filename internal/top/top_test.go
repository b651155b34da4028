package top

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/otelrdma/otelrdma/internal/testkit"
)

func TestOverview(t *testing.T) {
	k := testkit.NewKernel()
	k.AddMLX5("mlx5_10")
	k.AddDevice("mlx5_2", "", "state 1: DOWN", "counters/link_downed 255")
	c := testkit.NewCollector(t, k)
	var m Model
	for step, words := range []int{0, 0, 3_125_000_000, 9_375_000_000} { // each step is two seconds
		k.Put(testkit.PortDir("mlx5_10"), fmt.Sprint("counters/port_xmit_data ", 1<<60+words), fmt.Sprint("counters/symbol_error ", min(step, 2)))
		m.Update(c.Points(), time.Unix(int64(2*step), 0))
	}
	var screen strings.Builder
	for _, line := range m.Overview(72) {
		fmt.Fprintln(&screen, line.Style, line.Text)
	}
	want := `1 PORT      STATE  RECEIVE TRANSMIT LOAD HISTORY      ECN/s  CNP/s PAUSE
2 mlx5_2/1  DOWN         -        -    -                  -      -     -
2   ! saturated: link_downed
0 mlx5_10/1 up        0b/s  100Gb/s 100%         ▁▅█      -      0     -
3   ! rising: symbol_error +2
`
	if screen.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &screen, want)
	}
}
