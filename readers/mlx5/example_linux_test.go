package mlx5_test

import (
	"fmt"

	"github.com/otelrdma/otelrdma/readers/mlx5"
)

// Flow counters belong to the program that made them, so no file or recording can stand in for them.
// This example has no adapter, and therefore shows a read that fails.
func Example() {
	// A real program passes the cmd_fd of its ibv_context, and the kernel's handle for its counters.
	const fd, handle = -1, 0
	read := mlx5.FlowReader(fd, handle)

	// There is one value for each slot that the program has attached, here packets and bytes.
	totals := make([]uint64, 2)
	if err := read(totals); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(totals[0], "packets and", totals[1], "bytes")
	// Output:
	// flow counters 0 on descriptor -1: bad file descriptor
}
