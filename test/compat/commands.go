package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/otelrdma/otelrdma/internal/sink"
)

var (
	commandsSection = regexp.MustCompile(`(?m)^Available Commands:\n((?:  .*\n)+)`)
	flagLine        = regexp.MustCompile(`(?m)^  (?:-(\w), |    )--([\w-]+).*?(?: \(default ("[^"]*"|\S+)\))?$`)
)

// describeCommands lists the commands, their flags, and the environment variables.
func (c *checkout) describeCommands() (map[string]facts, error) {
	commands := facts{}
	variables := facts{}
	if err := c.describeCommand(nil, commands, variables); err != nil {
		return nil, err
	}
	err := c.describeStandardVariables(variables)
	return map[string]facts{"commands": commands, "variables": variables}, err
}

// describeCommand reads the help of one command, and then that of its subcommands.
func (c *checkout) describeCommand(command []string, commands, variables facts) error {
	ask := func(arguments ...string) (outcome, error) {
		return c.run(nil, slices.Concat(command, arguments, []string{"--help"})...)
	}
	help, err := ask()
	if err != nil {
		return err
	}
	name := strings.Join(append([]string{"otelrdma"}, command...), " ")
	if !help.succeeded {
		return fmt.Errorf("%s --help: %s", name, help.stderr)
	}
	commands[name] = ""
	for _, match := range flagLine.FindAllStringSubmatch(help.stdout, -1) {
		shorthand := match[1]
		flag := match[2]
		defaultValue := cmp.Or(match[3], "zero") // The help leaves out a default that is the zero value.
		if shorthand != "" {
			commands[name+" -"+shorthand] = "--" + flag
		}
		// With --help a command parses its flags and does nothing else.
		flagType, words, err := probeType(func(value string) (bool, error) {
			result, err := ask("--" + flag + "=" + value)
			return result.succeeded, err
		})
		if err != nil {
			return fmt.Errorf("%s --%s: %w", name, flag, err)
		}
		commands[name+" --"+flag] = flagType + ", default " + defaultValue
		for _, word := range words {
			commands[name+" --"+flag+"="+word] = ""
		}
		if len(command) == 1 && flag != "help" {
			if err := c.describeVariable(flag, variables); err != nil {
				return err
			}
		}
	}
	if section := commandsSection.FindStringSubmatch(help.stdout); section != nil {
		for line := range strings.Lines(section[1]) {
			below := slices.Concat(command, strings.Fields(line)[:1])
			if err := c.describeCommand(below, commands, variables); err != nil {
				return err
			}
		}
	}
	return nil
}

// typeProbes are values that tell the types of flags apart. They are tried in order, and the first one that a flag accepts
// gives its type.
var typeProbes = []struct{ value, flagType string }{
	{`"`, "string"}, // A list refuses this, because it is parsed as CSV, where a lone quote is an error.
	{"a,b", "list"},
	{"true", "bool"},
	{"0.5", "float"},
	{"7", "int"},
	{"7s", "duration"},
	{"7G", "speed"},
}

// choices are the words that any flag with a fixed set of values takes.
var choices = []string{"json", "nagios", "npd", "table", "text"}

// probeType finds a flag's type from the values that it accepts. The help cannot be used for that, because it shows a word
// such as "globs" in the type's place.
func probeType(takes func(value string) (bool, error)) (flagType string, words []string, err error) {
	for _, probe := range typeProbes {
		taken, err := takes(probe.value)
		if err != nil || taken {
			return probe.flagType, nil, err
		}
	}
	for _, word := range choices {
		taken, err := takes(word)
		if err != nil {
			return "", nil, err
		}
		if taken {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return "", nil, errors.New("it takes none of the values that were tried; add one to typeProbes or choices")
	}
	return "choice", words, nil
}

// describeVariable lists a flag's variable, unless the binary warns that it does not know it.
func (c *checkout) describeVariable(flag string, variables facts) error {
	const madeUp = "OTELRDMA_MADE_UP"
	variable := "OTELRDMA_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	if _, listed := variables[variable]; listed {
		return nil
	}
	result, err := c.run([]string{variable + "=1", madeUp + "=1"}, "version")
	if err != nil {
		return err
	}
	if !strings.Contains(result.stderr, madeUp) {
		return fmt.Errorf("no warning about %s, so known variables cannot be told from others", madeUp)
	}
	if !strings.Contains(result.stderr, variable+" ") {
		variables[variable] = ""
	}
	return nil
}

// standardVariables are those of OpenTelemetry's specification that the agent may read and that can have a bad value.
func standardVariables() []string {
	variables := []string{
		"OTEL_SDK_DISABLED", "OTEL_RESOURCE_ATTRIBUTES", "OTEL_METRICS_EXPORTER",
		"OTEL_METRIC_EXPORT_INTERVAL", "OTEL_METRIC_EXPORT_TIMEOUT", "OTEL_METRIC_EXPORT_MAX_BATCH_SIZE",
		"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE",
	}
	for _, suffix := range strings.Fields("ENDPOINT PROTOCOL HEADERS TIMEOUT COMPRESSION INSECURE CERTIFICATE CLIENT_CERTIFICATE CLIENT_KEY") {
		variables = append(variables, "OTEL_EXPORTER_OTLP_"+suffix, "OTEL_EXPORTER_OTLP_METRICS_"+suffix)
	}
	return variables
}

// describeStandardVariables lists the standard variables that the agent reads. A variable counts as read if the agent names
// it when it is given a bad value.
func (c *checkout) describeStandardVariables(variables facts) error {
	receiver, err := sink.Start(sink.Options{})
	if err != nil {
		return err
	}
	defer receiver.Stop()
	for _, variable := range standardVariables() {
		// The root does not exist, so even an agent that ignores the variable stops before it exports anything.
		result, err := c.run([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.URL, variable + "=%"}, "run", "--once", "--root", "missing")
		if err != nil {
			return err
		}
		if strings.Contains(result.stderr, variable) {
			variables[variable] = ""
		}
	}
	return nil
}
