package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// commandTimeout ends a command that hangs. It is far longer than any command needs.
const commandTimeout = 5 * time.Minute

// checkout is a copy of the repository whose binary has been built and whose API has been loaded.
type checkout struct {
	dir     string
	scratch string // This temporary directory holds the binary.
	api     *api
}

func openCheckout(dir string) (*checkout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "otelrdma-compat")
	if err != nil {
		return nil, err
	}
	c := &checkout{dir: dir, scratch: scratch}
	_, err = runGo(dir, "build", "-o", c.binary(), "./cmd/otelrdma")
	if err == nil {
		c.api, err = loadAPI(dir, filepath.Join(dir, "receiver"))
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *checkout) close() { _ = os.RemoveAll(c.scratch) }

func (c *checkout) binary() string { return filepath.Join(c.scratch, "otelrdma") }

// describe returns every list of facts, by name. The binary is given the stored recordings and never reads this host.
func (c *checkout) describe(recordingsDir string) (map[string]facts, error) {
	recordings, err := listRecordings(recordingsDir)
	if err != nil {
		return nil, err
	}
	lists := map[string]facts{}
	for _, describePart := range []func() (map[string]facts, error){
		c.describeCommands,
		c.describeCatalogue,
		c.describeReceiver,
		c.describeRules,
		func() (map[string]facts, error) { return c.describeJSON(recordings) },
		func() (map[string]facts, error) { return c.describeScrapes(recordings) },
		func() (map[string]facts, error) { return c.describePoints(recordings) },
	} {
		part, err := describePart()
		if err != nil {
			return nil, err
		}
		maps.Copy(lists, part)
	}
	return lists, nil
}

func runGo(dir string, arguments ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", arguments...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s in %s: %w\n%s", cmd, dir, err, &stderr)
	}
	return output, nil
}

// command prepares the binary with these variables and no others, so that the caller's settings change nothing.
func (c *checkout) command(ctx context.Context, variables []string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.binary(), arguments...)
	cmd.Dir = c.scratch
	// LANG keeps the list from being nil, which would give the command the caller's environment.
	cmd.Env = slices.Concat([]string{"LANG=C"}, variables)
	return cmd
}

// outcome is what a command of the binary did.
type outcome struct {
	stdout, stderr string
	succeeded      bool
}

// run runs the binary to its end. An exit status other than 0 is part of the outcome. It is an error only if the binary
// could not be started or was killed.
func (c *checkout) run(variables []string, arguments ...string) (outcome, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := c.command(ctx, variables, arguments...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	exit, hasEnded := errors.AsType[*exec.ExitError](err)
	if err != nil && (!hasEnded || !exit.Exited()) {
		return outcome{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return outcome{stdout: stdout.String(), stderr: stderr.String(), succeeded: err == nil}, nil
}
