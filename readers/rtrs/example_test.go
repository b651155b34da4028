package rtrs_test

import (
	"fmt"
	"log"

	"github.com/otelrdma/otelrdma/readers"
	"github.com/otelrdma/otelrdma/readers/rtrs"
)

func Example() {
	// To read the running host, open "/".
	host, err := readers.Open("testdata/example.jsonl")
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	reader := rtrs.NewReader(host)
	sessions, err := reader.Sessions()
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, session := range sessions {
		for _, path := range session.Paths {
			traffic, err := reader.Traffic(path)
			if err != nil {
				fmt.Println(err)
				return
			}
			fmt.Println(session.Name, "has written", traffic.WriteBytes, "bytes through", path.Device)
		}
	}
	// Output:
	// backup has written 8192 bytes through mlx5_0
}
