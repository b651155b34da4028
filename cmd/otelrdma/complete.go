package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/semconv"
)

// complete gives the shell's completion of these flags to a function.
func complete(cmd *cobra.Command, with cobra.CompletionFunc, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, with))
	}
}

func completeFilters(cmd *cobra.Command) {
	complete(cmd, fromCatalogue(func(m semconv.Metric) string { return string(m.Family) }), "families", "without-families")
	complete(cmd, fromCatalogue(func(m semconv.Metric) string { return m.Name }), "metrics", "without-metrics")
}

// fromCatalogue completes the last word of a comma-separated list, with the words that the catalogue's metrics give.
func fromCatalogue(wordOf func(semconv.Metric) string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		earlierWords := typed[:strings.LastIndex(typed, ",")+1]
		var choices []string
		for _, m := range semconv.All() {
			word := wordOf(m)
			choice := earlierWords + word
			if word != "" && strings.HasPrefix(choice, typed) && !slices.Contains(choices, choice) {
				choices = append(choices, choice)
			}
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}
