package main

// These types are the part of Grafana's JSON model that the dashboard uses. schema_test.go compares them with Grafana's own.

type dashboard struct {
	UID           string     `json:"uid"`
	Title         string     `json:"title"`
	Tags          []string   `json:"tags"`
	SchemaVersion int        `json:"schemaVersion"`
	Refresh       string     `json:"refresh"`
	Time          timeRange  `json:"time"`
	Annotations   struct{}   `json:"annotations"`
	Templating    templating `json:"templating"`
	Panels        []panel    `json:"panels"`
}

type timeRange struct {
	From string `json:"from"`
	To   string `json:"to"`
}

type templating struct {
	List []variable `json:"list"`
}

type variable struct {
	Name       string     `json:"name"`
	Label      string     `json:"label"`
	Type       string     `json:"type"`
	Datasource datasource `json:"datasource,omitzero"`
	Query      string     `json:"query"`
	Regex      string     `json:"regex,omitzero"`
	Refresh    int        `json:"refresh,omitzero"`
	Sort       int        `json:"sort,omitzero"`
	Multi      bool       `json:"multi,omitzero"`
	IncludeAll bool       `json:"includeAll,omitzero"`
	AllValue   string     `json:"allValue,omitzero"`
	Current    choice     `json:"current,omitzero"`
}

// These are values of a variable's Refresh and Sort.
const (
	refreshWithTimeRange = 2
	sortAlphabetically   = 1
)

type choice struct {
	Text  string `json:"text"`
	Value string `json:"value"`
}

type datasource struct {
	Type string `json:"type"`
	UID  string `json:"uid"`
}

type panel struct {
	ID              int              `json:"id"`
	Type            string           `json:"type"`
	Title           string           `json:"title"`
	Description     string           `json:"description,omitzero"`
	GridPos         gridPosition     `json:"gridPos"`
	Datasource      datasource       `json:"datasource,omitzero"`
	MaxDataPoints   int              `json:"maxDataPoints,omitzero"`
	Targets         []target         `json:"targets,omitzero"`
	Transformations []transformation `json:"transformations,omitzero"`
	FieldConfig     fieldConfig      `json:"fieldConfig,omitzero"`
	Options         options          `json:"options,omitzero"`

	// Only a row has these.
	Collapsed bool    `json:"collapsed,omitzero"`
	Panels    []panel `json:"panels,omitzero"`
}

// gridWidth is the width of the screen, in the units of a gridPosition.
const gridWidth = 24

type gridPosition struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"w"`
	Height int `json:"h"`
}

type target struct {
	RefID   string `json:"refId"`
	Expr    string `json:"expr"`
	Instant bool   `json:"instant,omitzero"`
	Range   bool   `json:"range"`
	Format  string `json:"format,omitzero"`
	// Interval is the least step.
	Interval     string `json:"interval,omitzero"`
	LegendFormat string `json:"legendFormat,omitzero"`
}

type transformation struct {
	ID      string          `json:"id"`
	Options organizeOptions `json:"options"`
}

type organizeOptions struct {
	Exclude map[string]bool   `json:"excludeByName,omitzero"`
	Index   map[string]int    `json:"indexByName,omitzero"`
	Rename  map[string]string `json:"renameByName,omitzero"`
}

type fieldConfig struct {
	Defaults  fieldDefaults `json:"defaults"`
	Overrides []override    `json:"overrides"`
}

type fieldDefaults struct {
	Unit       string     `json:"unit,omitzero"`
	Min        *int       `json:"min,omitzero"`
	Thresholds thresholds `json:"thresholds,omitzero"`
	Custom     fieldStyle `json:"custom,omitzero"`
}

type fieldStyle struct {
	MinWidth   int    `json:"minWidth,omitzero"`
	ShowPoints string `json:"showPoints,omitzero"`
}

type thresholds struct {
	Mode  string      `json:"mode"`
	Steps []threshold `json:"steps"`
}

type threshold struct {
	Color string `json:"color"`
	// From is nil for the first step.
	From *int `json:"value"`
}

type override struct {
	Matcher    matcher    `json:"matcher"`
	Properties []property `json:"properties"`
}

type matcher struct {
	ID      string `json:"id"`
	Options string `json:"options"`
}

type property struct {
	ID string `json:"id"`
	// Value has a type that depends on the ID.
	Value any `json:"value"`
}

type dataLink struct {
	Title string `json:"title"`
	URL   string `json:"url"`
}

type valueMapping struct {
	Type    string                 `json:"type"`
	Options map[string]mappedValue `json:"options"`
}

type mappedValue struct {
	Text string `json:"text"`
}

type options struct {
	SortBy    []sortField `json:"sortBy,omitzero"`
	GraphMode string      `json:"graphMode,omitzero"`
}

type sortField struct {
	DisplayName string `json:"displayName"`
	Descending  bool   `json:"desc"`
}
