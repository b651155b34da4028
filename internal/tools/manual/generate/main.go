// Command manual is "make docs".
package main

import (
	"log"
	"os"

	"github.com/otelrdma/otelrdma/internal/tools/manual"
)

func main() {
	for path, page := range manual.Pages() {
		if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
			log.Fatal(err)
		}
	}
}
