package series

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// The worked numbers of docs/counters.md are what the code does.
func TestExamplesOfTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/counters.md")
	if err != nil {
		t.Fatal(err)
	}
	for heading, rule := range map[string]Rule{
		"### Counters of 64 bits\n":               Wide,
		"### The error counters of `counters/`\n": Clearable,
		"### Counters of 32 bits that wrap\n":     Wraps,
	} {
		_, section, _ := strings.Cut(string(page), heading)
		_, table, _ := strings.Cut(section, "|---|---|---|\n")
		table, _, _ = strings.Cut(table, "\n\n")
		if table == "" {
			t.Errorf("no table under %q", heading)
		}
		for row := range strings.Lines(table) {
			cells := strings.Split(strings.Trim(row, "| \n"), " | ")
			s := newSource(false)
			var totals []string
			for reading := range strings.SplitSeq(cells[1], ", ") {
				value, err := strconv.ParseUint(reading, 10, 64)
				if err != nil {
					t.Fatal(err)
				}
				s.read(func() { s.count(Reading{Value: value, Rule: rule}) })
				totals = append(totals, fmt.Sprint(s.total()))
			}
			if got := strings.Join(totals, ", "); got != cells[2] {
				t.Errorf("%s: the totals are %s, and the manual says %s", cells[0], got, cells[2])
			}
		}
	}
}
