package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/otelrdma/otelrdma/semconv"
)

func complete(cmd *cobra.Command, with cobra.CompletionFunc, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, with))
	}
}

func completeFilters(cmd *cobra.Command) {
	complete(cmd, fromCatalogue(func(m semconv.Metric) string { return string(m.Family) }), "families", "without-families")
	complete(cmd, fromCatalogue(func(m semconv.Metric) string { return m.Name }), "metrics", "without-metrics")
}

// fromCatalogue completes the last word of a list with commas.
func fromCatalogue(word func(semconv.Metric) string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, m := range semconv.All() {
			if choice := earlier + word(m); choice != earlier && strings.HasPrefix(choice, typed) && !slices.Contains(choices, choice) {
				choices = append(choices, choice)
			}
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}
