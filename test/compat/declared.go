package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed testdata/catalogue/main.go
var catalogueProgram []byte

// runInside runs a program as if it were a package of the checkout, so that it can import internal packages. It uses the
// go command's overlay, and so writes nothing into the checkout.
func (c *checkout) runInside(program []byte) ([]byte, error) {
	const pkg = "./internal/compatprobe"
	source := filepath.Join(c.scratch, "main.go")
	overlayFile := filepath.Join(c.scratch, "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(c.dir, pkg, "main.go"): source}})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writeFile(source, program), writeFile(overlayFile, overlay)); err != nil {
		return nil, err
	}
	return runGo(c.dir, "run", "-overlay", overlayFile, pkg)
}

// describeCatalogue lists every metric, whether or not a recording has it.
func (c *checkout) describeCatalogue() (map[string]facts, error) {
	output, err := c.runInside(catalogueProgram)
	if err != nil {
		return nil, err
	}
	var catalogue []struct {
		Name, Family, Kind, Unit, Prometheus string
		Float, Essential                     bool
		Attributes                           []string
	}
	if err := json.Unmarshal(output, &catalogue); err != nil {
		return nil, fmt.Errorf("the catalogue: %w", err)
	}
	metrics := facts{}
	prometheus := facts{}
	for _, m := range catalogue {
		number := "int"
		if m.Float {
			number = "float"
		}
		metrics[m.Name] = fmt.Sprintf("%s, %s, unit %s, family %s", m.Kind, number, m.Unit, cmp.Or(m.Family, "none"))
		for _, key := range m.Attributes {
			metrics[m.Name+" has "+key] = ""
		}
		if m.Essential {
			metrics[m.Name+" is essential"] = ""
		}
		prometheus[m.Name] = m.Prometheus
	}
	return map[string]facts{"metrics": metrics, "prometheus-names": prometheus}, nil
}

// describeReceiver lists the keys of the receiver's configuration, with their types.
func (c *checkout) describeReceiver() (map[string]facts, error) {
	pkg, err := c.api.importer.Import(modulePath + "/receiver")
	if err != nil {
		return nil, err
	}
	keys := facts{}
	if config := pkg.Scope().Lookup("Config"); config != nil {
		addKeys(keys, "", config.Type())
	}
	return map[string]facts{"receiver-keys": keys}, nil
}

// addKeys adds the keys of a struct and of those inside it. It names them as the Collector's confmap does, by the tag "mapstructure".
func addKeys(keys facts, prefix string, t types.Type) {
	structure, ok := t.Underlying().(*types.Struct)
	if !ok {
		return
	}
	for i := range structure.NumFields() {
		field := structure.Field(i)
		key, options, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("mapstructure"), ",")
		switch {
		case !field.Exported() || key == "-":
		case strings.Contains(options, "squash"):
			addKeys(keys, prefix, field.Type())
		default:
			key = prefix + cmp.Or(key, field.Name())
			keys[key] = types.TypeString(field.Type(), (*types.Package).Name)
			addKeys(keys, key+"::", field.Type())
		}
	}
}

// describeRules lists the names of the alerts and the recording rules.
func (c *checkout) describeRules() (map[string]facts, error) {
	path := filepath.Join(c.dir, "deploy/prometheus/rules.yaml")
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Record string }
		}
	}
	if err := yaml.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	rules := facts{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				rules["alert "+rule.Alert] = ""
			} else {
				rules["record "+rule.Record] = ""
			}
		}
	}
	return map[string]facts{"rules": rules}, nil
}
