package main

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/internal/child"
)

// prepare runs before every command. It hands the whole command to a child process if it needs one, and then always
// returns an error, which keeps cobra from running the command here too.
func prepare(cmd *cobra.Command, arguments []string) error {
	if !needsChild(cmd) {
		return flagsFromEnvironment(cmd, arguments)
	}
	status, err := child.Run(cmd.Context())
	switch {
	case errors.Is(err, child.ErrUnavailable):
		// This is the child itself, or a place where there can be none, such as a container without /proc.
		return flagsFromEnvironment(cmd, arguments)
	case err != nil:
		return failed(err)
	}
	return exitStatus(status)
}

// needsChild reports whether somebody waits for a command whose reads can get stuck in the kernel. That is so for every
// command that takes the options of a collection, except for the lasting agent, where a second process would cost
// memory all the time.
func needsChild(cmd *cobra.Command) bool {
	if cmd.Flags().Lookup("read-timeout") == nil {
		return false
	}
	once := cmd.Flags().Lookup("once")
	if once == nil {
		return true
	}
	// The variables have not been applied yet, since that prints warnings which the child would repeat.
	value := once.Value.String()
	if !once.Changed {
		value = strings.TrimSpace(os.Getenv(variableOf(once)))
	}
	isOnce, _ := strconv.ParseBool(value) // A bad value is reported when the variables are applied.
	return isOnce
}
