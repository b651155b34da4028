package rates

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"
)

// List is a selection of series. Its methods never change it.
type List []*Series

func (l List) filter(keep func(*Series) bool) List {
	var kept List
	for _, s := range l {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

// Named keeps the series of one metric.
func (l List) Named(name string) List {
	return l.filter(func(s *Series) bool { return s.Name == name })
}

// Where keeps the series whose attribute has the value. An empty value keeps those without the attribute.
func (l List) Where(key attribute.Key, value string) List {
	return l.filter(func(s *Series) bool { return s.Attribute(key) == value })
}

// Like keeps the series that have the same values as other in the given attributes.
func (l List) Like(other *Series, keys ...attribute.Key) List {
	for _, key := range keys {
		l = l.Where(key, other.Attribute(key))
	}
	return l
}

// Distinct keeps the first series for each combination of values of the given attributes.
func (l List) Distinct(keys ...attribute.Key) List {
	seen := map[string]bool{}
	var first List
	for _, s := range l {
		var values []string
		for _, key := range keys {
			values = append(values, s.Attribute(key))
		}
		combination := strings.Join(values, "\x00")
		if !seen[combination] {
			seen[combination] = true
			first = append(first, s)
		}
	}
	return first
}

// Rate adds up the rates. The sum is unknown if no series has a rate.
func (l List) Rate() Number {
	var sum Number
	for _, s := range l {
		if s.Rate.Known {
			sum = Known(sum.Value + s.Rate.Value)
		}
	}
	return sum
}

// Total adds up the last values. The sum is unknown if the list is empty.
func (l List) Total() Number {
	var sum Number
	for _, s := range l {
		sum = Known(sum.Value + s.Float)
	}
	return sum
}
