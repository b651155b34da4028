package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const formatJSON = "json"

// formatFlag is a choice among a format for people, which each command has its own word for, JSON, and perhaps others.
type formatFlag struct {
	// choices begins with the one for people.
	choices []string
	chosen  string
}

// addFormat adds --format.
func addFormat(cmd *cobra.Command, plain string, others ...string) *formatFlag {
	return addFormatFlag(cmd, "format", "", plain, others...)
}

// addFormatFlag takes the start of the flag's help, which the choices follow.
func addFormatFlag(cmd *cobra.Command, name, usage, plain string, others ...string) *formatFlag {
	f := &formatFlag{choices: append([]string{plain, formatJSON}, others...), chosen: plain}
	cmd.Flags().Var(f, name, usage+f.listChoices())
	complete(cmd, cobra.FixedCompletions(f.choices, cobra.ShellCompDirectiveNoFileComp), name)
	return f
}

func (f *formatFlag) listChoices() string { return listAlternatives(f.choices) }

// listAlternatives writes two or more words as "a, b or c".
func listAlternatives(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func (f *formatFlag) isJSON() bool   { return f.chosen == formatJSON }
func (f *formatFlag) String() string { return f.chosen }
func (f *formatFlag) Type() string   { return "format" }

func (f *formatFlag) Set(value string) error {
	value = strings.ToLower(value)
	switch {
	case value == "table", value == "text": // Either word will do, since one variable serves all commands.
		f.chosen = f.choices[0]
	case slices.Contains(f.choices, value):
		f.chosen = value
	default:
		return fmt.Errorf("it must be %s", f.listChoices())
	}
	return nil
}
