// Command compat checks that a checkout is compatible with the last release, whose description is stored in released/.
//
//	compat check           compares this checkout with the stored release
//	compat renew CHECKOUT  stores the release that is checked out there
//
// It must be run in its own directory. The same code describes the release and the checkout. It looks at their types and at
// what their binaries do, so that it depends as little as possible on their internal packages.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	thisCheckout    = "../.."
	releasedDir     = "released"
	correctionsFile = "corrections.yaml"
)

func main() {
	var err error
	arguments := os.Args[1:]
	switch {
	case len(arguments) == 1 && arguments[0] == "check":
		err = check()
	case len(arguments) == 2 && arguments[0] == "renew":
		err = renew(arguments[1], releasedDir)
	default:
		err = errors.New("usage: compat check | compat renew CHECKOUT")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "compat:", err)
		os.Exit(1)
	}
}

func check() error {
	corrections, err := readCorrections(correctionsFile)
	if err != nil {
		return err
	}
	breaks, err := findBreaks(thisCheckout, releasedDir)
	if err != nil {
		return err
	}
	if problems := applyCorrections(breaks, corrections); len(problems) > 0 {
		return fmt.Errorf("this checkout is not compatible with the last release:\n%s\n"+
			"Undo each change. If the release's result was wrong, list it in test/compat/%s", strings.Join(problems, "\n"), correctionsFile)
	}
	fmt.Println("compatible with the last release")
	return nil
}

// findBreaks returns a line for each thing of the stored release that the checkout has removed or changed.
func findBreaks(checkoutDir, storeDir string) ([]string, error) {
	c, err := openCheckout(checkoutDir)
	if err != nil {
		return nil, err
	}
	defer c.close()
	stubs, err := readFiles(storeDir, apiDir)
	if err != nil {
		return nil, err
	}
	breaks, err := c.api.breaks(stubs)
	if err != nil {
		return nil, err
	}
	lists, err := c.describe(filepath.Join(storeDir, recordingsDir))
	if err != nil {
		return nil, err
	}
	factBreaks, err := compareLists(storeDir, lists)
	return append(breaks, factBreaks...), err
}

// renew replaces the stored release. The recordings of earlier releases are kept, and the points that this release gives
// for them are stored.
func renew(checkoutDir, storeDir string) error {
	c, err := openCheckout(checkoutDir)
	if err != nil {
		return err
	}
	defer c.close()
	recordings := filepath.Join(storeDir, recordingsDir)
	if err := c.storeRecordings(recordings); err != nil {
		return err
	}
	stubs, err := c.api.stubs()
	if err != nil {
		return err
	}
	lists, err := c.describe(recordings)
	if err != nil {
		return err
	}
	listFiles := files{}
	for name, list := range lists {
		listFiles[name] = list.String()
	}
	return errors.Join(stubs.replace(storeDir, apiDir), listFiles.replace(storeDir, listsDir))
}
