package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// correction allows differences from the release where the release's result was wrong.
type correction struct {
	Reason string `yaml:"reason"`
	// Breaks are whole lines of the check's output, so that each allows one difference and no other new value.
	Breaks []string `yaml:"breaks"`
}

func readCorrections(path string) ([]correction, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Corrections []correction `yaml:"corrections"`
	}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, c := range file.Corrections {
		if strings.TrimSpace(c.Reason) == "" || len(c.Breaks) == 0 {
			return nil, fmt.Errorf("%s: correction %d needs a reason and the breaks that it excuses", path, i+1)
		}
	}
	return file.Corrections, nil
}

// applyCorrections returns the breaks that no correction lists, and a line for each listed break that no longer occurs.
func applyCorrections(breaks []string, corrections []correction) []string {
	problems := slices.Clone(breaks)
	for _, c := range corrections {
		for _, excused := range c.Breaks {
			if at := slices.Index(problems, excused); at >= 0 {
				problems = slices.Delete(problems, at, at+1)
			} else {
				problems = append(problems, correctionsFile+": no longer applies: "+excused)
			}
		}
	}
	return problems
}
