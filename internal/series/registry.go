package series

// Registry is what the tables of one collector share. The zero value is ready to use.
type Registry struct {
	lastSeries uint64
	// admitted has the number of admitted series of each metric.
	admitted map[*Metric]int
}

func (r *Registry) nextSeries() uint64 {
	r.lastSeries++
	return r.lastSeries
}

// Admit gives each series that has none a place among those of its metric, if selected says that the metric is exported
// at all. A metric has limit places, or any number if that is 0. refused is called for each series that finds no place.
func (t *Table) Admit(limit int, selected func(*Metric) bool, refused func(*Metric)) {
	r := t.registry
	for _, s := range t.ordered {
		if s.admitted || !selected(s.Metric) || s.hideAtZero && s.isZero() {
			continue
		}
		if limit == 0 || r.admitted[s.Metric] < limit {
			if r.admitted == nil {
				r.admitted = map[*Metric]int{}
			}
			r.admitted[s.Metric]++
			s.admitted = true
			continue
		}
		refused(s.Metric)
		if t.fromZero && !s.Metric.IsLevel() {
			s.zero() // Otherwise all that it has saved up would arrive at once, when it gets a place.
		}
	}
}
