package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/otelrdma/otelrdma/internal/agent"
)

const variablePrefix = "OTELRDMA_"

// variableOf returns the environment variable that stands for a flag.
func variableOf(flag *pflag.Flag) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// flagsFromEnvironment fills in the flags that were not given.
func flagsFromEnvironment(cmd *cobra.Command, _ []string) error {
	var errs []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		value := strings.TrimSpace(os.Getenv(variableOf(flag)))
		if value == "" || flag.Changed || flag.Name == "help" || flag.Name == "version" {
			return
		}
		if err := setFromVariable(cmd.Flags(), flag, value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", variableOf(flag), err))
		}
	})
	warnOfUnknownVariables(cmd)
	return refuseSetting(cmd, errors.Join(errs...))
}

func setFromVariable(flags *pflag.FlagSet, flag *pflag.Flag, value string) error {
	// Docker's environment files leave quotation marks in. Around a list of patterns they can mean nothing else.
	if _, isList := flag.Value.(*patternList); isList {
		value = agent.Unquote(value)
	}
	if err := agent.CheckVariable(value); err != nil {
		return err
	}
	err := flags.Set(flag.Name, value)
	if err != nil && flag.Value.Type() == "bool" {
		return fmt.Errorf("%q is not true or false", value)
	}
	return err
}

// warnOfUnknownVariables names the variables that look like ours and are not. They are not refused, because Kubernetes
// sets such variables by itself for a Service named otelrdma.
func warnOfUnknownVariables(cmd *cobra.Command) {
	// These are read by the project's tests, whose environment the commands inherit.
	known := map[string]bool{"OTELRDMA_CAPTURES": true, "OTELRDMA_LAB_CACHE": true, "OTELRDMA_SOAK": true}
	for _, command := range cmd.Root().Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) { known[variableOf(flag)] = true })
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(strings.ToUpper(name), variablePrefix) && !known[name] {
			logWarning(cmd, name+" is not a setting of otelrdma, and is ignored")
		}
	}
}
