// Command generate is what "make docs" runs. It writes the generated pages below the current directory.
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
