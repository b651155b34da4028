package main

import "strings"

var prometheus = datasource{Type: "prometheus", UID: "${datasource}"}

// chooser returns a variable that opens on "All", which also matches the series that lack the label.
// Since the variable can have several values, Grafana escapes a chosen one for use after =~.
func chooser(name, label, query, regex string) variable {
	return variable{
		Name:       name,
		Label:      label,
		Type:       "query",
		Datasource: prometheus,
		Query:      query,
		Regex:      regex,
		Refresh:    refreshWithTimeRange,
		Sort:       sortAlphabetically,
		Multi:      true,
		IncludeAll: true,
		AllValue:   ".*",
		Current:    choice{Text: "All", Value: "$__all"},
	}
}

// refID returns Grafana's name for a panel's query, which is A for the first.
func refID(index int) string { return string(rune('A' + index)) }

// total returns a panel with one number.
func total(title, description, query string) panel {
	return panel{
		Type:        "stat",
		Title:       title,
		Description: description,
		GridPos:     gridPosition{Width: 4, Height: 3},
		Datasource:  prometheus,
		Targets:     []target{{RefID: refID(0), Expr: query, Instant: true}},
		FieldConfig: fieldConfig{
			Defaults: fieldDefaults{
				Unit:       "none",
				Thresholds: thresholds{Mode: "absolute", Steps: []threshold{{Color: "text"}}},
			},
			Overrides: []override{},
		},
		Options: options{GraphMode: "none"},
	}
}

// faultTotal returns a panel with one number, which is red unless it is 0.
func faultTotal(title, description, query string) panel {
	p := total(title, description, query)
	p.FieldConfig.Defaults.Thresholds.Steps = []threshold{{Color: "green"}, {Color: "red", From: new(1)}}
	return p
}

// lines is one query of a graph.
type lines struct{ legend, query string }

// graph returns a panel with lines over time.
func graph(title, description, unit string, queries ...lines) panel {
	p := panel{
		Type:        "timeseries",
		Title:       title,
		Description: description,
		GridPos:     gridPosition{Width: 12, Height: 8},
		Datasource:  prometheus,
		// Each point costs a pass over the fleet, so a graph has fewer of them than pixels.
		MaxDataPoints: 100,
		FieldConfig:   fieldConfig{Defaults: fieldDefaults{Unit: unit, Min: new(0)}, Overrides: []override{}},
	}
	for i, q := range queries {
		// Without a least step, Grafana's window for a rate is too short for one export a minute.
		p.Targets = append(p.Targets, target{RefID: refID(i), Expr: q.query, Range: true, Interval: "1m", LegendFormat: q.legend})
	}
	return p
}

// table is a panel with a row for each series.
type table struct {
	title, description string
	width              int
	// labels are the first columns, separated by commas.
	labels string
	// values are the last columns, each with its query. The rows are sorted by the first of them.
	values    []value
	ascending bool
}

type value struct {
	// heading is empty if only the query's labels are to be shown.
	heading, unit, query string
	// words stand in for some numbers.
	words map[string]mappedValue
}

// headings names the column of each label.
var headings = map[string]string{
	"alertname":               "Alert",
	"cluster":                 "Cluster",
	"counter":                 "Counter",
	"hw_firmware_version":     "Firmware",
	"hw_model":                "Model",
	"instance":                "Host",
	"pbs_job_id":              "PBS job",
	"k8s_namespace_name":      "Namespace",
	"k8s_pod_name":            "Pod",
	"k8s_pod_uid":             "Pod UID",
	"network_interface_name":  "Netdev",
	"network_io_direction":    "Direction",
	"rdma_check_name":         "Check",
	"rdma_check_status":       "Status",
	"rdma_device_driver":      "Driver",
	"rdma_device_name":        "Device",
	"rdma_device_parent_name": "Parent",
	"rdma_device_pci_address": "PCI address",
	"rdma_gpu_distance":       "Distance",
	"rdma_gpu_pci_address":    "GPU",
	"rdma_gpu_uuid":           "UUID",
	"rdma_neighbor_id":        "Switch ID",
	"rdma_neighbor_name":      "Switch",
	"rdma_neighbor_port":      "Switch port",
	"rdma_nvme_controller":    "Controller",
	"rdma_nvme_subsystem":     "Subsystem",
	"rdma_port_number":        "Port",
	"rdma_priority":           "Priority",
	"rdma_reader_name":        "Reader",
	"slurm_job_id":            "Slurm job",
	"server_address":          "Server",
	"severity":                "Severity",
	"state":                   "State",
	"virtual_function":        "Virtual function",
}

// links has what a click on a label's cell does.
var links = map[string]dataLink{
	"instance":         linkTo("Choose this host", map[string]string{"instance": "instance"}),
	"rdma_device_name": linkTo("Choose this device", map[string]string{"instance": "instance", "device": "rdma_device_name"}),
	"slurm_job_id":     linkTo("Choose this job", map[string]string{"job": "slurm_job_id"}),
	"pbs_job_id":       linkTo("Choose this job", map[string]string{"job": "pbs_job_id"}),
	"k8s_pod_name":     linkTo("Choose this pod", map[string]string{"pod": "k8s_pod_uid"}),
	"k8s_pod_uid":      linkTo("Choose this pod", map[string]string{"pod": "k8s_pod_uid"}),
}

// linkTo returns a link to the dashboard itself. It sets the cluster and some more variables to labels of the row, and the
// others to "All". Where there is no cluster, Grafana leaves that value empty, which matches series without the label.
func linkTo(title string, labelOfVariable map[string]string) dataLink {
	cell := func(label string) string { return "${__data.fields." + label + ":percentencode}" }
	url := "/d/" + uid + "?${__url_time_range}&${datasource:queryparam}&var-cluster=" + cell("cluster")
	for _, name := range []string{"instance", "device", "job", "pod"} {
		chosen := "$__all"
		if label, isSet := labelOfVariable[name]; isSet {
			chosen = cell(label)
		}
		url += "&var-" + name + "=" + chosen
	}
	return dataLink{Title: title, URL: url}
}

func (t table) panel() panel {
	p := panel{
		Type:        "table",
		Title:       t.title,
		Description: t.description,
		GridPos:     gridPosition{Width: t.width, Height: 6},
		Datasource:  prometheus,
		// A unit is set for each value's column alone. As a default, it would turn the job 4711 into "4.71 K".
		FieldConfig: fieldConfig{Defaults: fieldDefaults{Custom: fieldStyle{MinWidth: 60}}},
		Options:     options{SortBy: []sortField{{DisplayName: headings["instance"]}}},
	}
	columns := organizeOptions{Exclude: map[string]bool{"Time": true}, Index: map[string]int{}, Rename: map[string]string{}}
	addColumn := func(field, heading string, properties ...property) {
		columns.Index[field] = len(columns.Index)
		columns.Rename[field] = heading
		if len(properties) > 0 {
			p.FieldConfig.Overrides = append(p.FieldConfig.Overrides, override{matcher{ID: "byName", Options: heading}, properties})
		}
	}

	for label := range strings.SplitSeq(t.labels, ", ") {
		var properties []property
		if link, exists := links[label]; exists {
			properties = append(properties, property{"links", []dataLink{link}})
		}
		addColumn(label, headings[label], properties...)
	}
	for i, v := range t.values {
		p.Targets = append(p.Targets, target{RefID: refID(i), Expr: v.query, Instant: true, Format: "table"})
		field := "Value"
		if len(t.values) > 1 {
			field = "Value #" + refID(i)
		}
		if v.heading == "" {
			columns.Exclude[field] = true
			continue
		}
		properties := []property{{"unit", v.unit}}
		if v.words != nil {
			properties = append(properties, property{"mappings", []valueMapping{{Type: "value", Options: v.words}}})
		}
		addColumn(field, v.heading, properties...)
	}

	if first := t.values[0]; first.heading != "" {
		p.Options.SortBy = []sortField{{DisplayName: first.heading, Descending: !t.ascending}}
	}
	if len(t.values) > 1 {
		p.Transformations = append(p.Transformations, transformation{ID: "merge"})
	}
	p.Transformations = append(p.Transformations, transformation{ID: "organize", Options: columns})
	return p
}

// row returns a row that is collapsed, so that its queries run only once somebody opens it.
func row(title string, panels ...panel) panel {
	return panel{Type: "row", Title: title, GridPos: gridPosition{Width: gridWidth, Height: 1}, Collapsed: true, Panels: panels}
}

// arrange places panels from left to right and from top downwards. It numbers them, and returns the last number.
func arrange(panels []panel, top, lastID int) int {
	x, y := 0, top
	for i := range panels {
		p := &panels[i]
		lastID++
		p.ID = lastID
		p.GridPos.X = x
		p.GridPos.Y = y
		x += p.GridPos.Width
		if x >= gridWidth {
			x = 0
			y += p.GridPos.Height
		}
		lastID = arrange(p.Panels, y, lastID)
	}
	return lastID
}
