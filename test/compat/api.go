package main

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
)

const modulePath = "github.com/otelrdma/otelrdma"

func isOurs(importPath string) bool { return strings.HasPrefix(importPath+"/", modulePath+"/") }

// api is the Go API of a checkout.
type api struct {
	importer types.Importer   // It can import every package that the checkout depends on.
	public   []*types.Package // These are the packages that another module can import.
}

// loadAPI reads the compiler's export data with the standard library's importer, which always matches the toolchain.
func loadAPI(moduleDirs ...string) (*api, error) {
	exportFiles := map[string]string{}
	var publicPaths []string
	for _, dir := range moduleDirs {
		listing, err := runGo(dir, "list", "-export", "-deps", "-f", "{{.ImportPath}}\t{{.Name}}\t{{.Export}}", "./...")
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(listing)) {
			fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
			importPath := fields[0]
			name := fields[1]
			exportFile := fields[2]
			if exportFile == "" || exportFiles[importPath] != "" {
				continue
			}
			exportFiles[importPath] = exportFile
			if isOurs(importPath) && name != "main" && !strings.Contains(importPath+"/", "/internal/") {
				publicPaths = append(publicPaths, importPath)
			}
		}
	}
	a := &api{importer: importer.ForCompiler(token.NewFileSet(), "gc", func(importPath string) (io.ReadCloser, error) {
		if exportFiles[importPath] == "" {
			return nil, fmt.Errorf("the checkout does not depend on %s", importPath)
		}
		return os.Open(exportFiles[importPath])
	})}
	for _, importPath := range publicPaths {
		pkg, err := a.importer.Import(importPath)
		if err != nil {
			return nil, err
		}
		a.public = append(a.public, pkg)
	}
	return a, nil
}

// breaks returns a line for each incompatible change that apidiff finds between the stored declarations and this API.
func (a *api) breaks(stubs files) ([]string, error) {
	released := &sourceImporter{sources: stubs, others: a.importer}
	var breaks []string
	for _, name := range slices.Sorted(maps.Keys(stubs)) {
		before, err := released.Import(path.Join(modulePath, path.Dir(name)))
		if err != nil {
			return nil, fmt.Errorf("the release's declarations do not compile against this checkout's dependencies: %w", err)
		}
		prefix := apiDir + ": " + path.Dir(name) + ": "
		after, err := a.importer.Import(before.Path())
		if err != nil {
			breaks = append(breaks, prefix+"removed ("+err.Error()+")")
			continue
		}
		for _, change := range apidiff.Changes(before, after).Changes {
			if !change.Compatible {
				breaks = append(breaks, prefix+change.Message)
			}
		}
	}
	return breaks, nil
}

// sourceName is the name under which a package's declarations are stored.
func sourceName(importPath string) string {
	return path.Join(".", strings.TrimPrefix(importPath, modulePath), "api.go")
}

// sourceImporter type-checks our packages from one text each, and leaves all others to another importer.
type sourceImporter struct {
	sources files
	others  types.Importer
	checked map[string]*types.Package
}

func (s *sourceImporter) Import(importPath string) (*types.Package, error) {
	if !isOurs(importPath) {
		return s.others.Import(importPath)
	}
	if pkg := s.checked[importPath]; pkg != nil {
		return pkg, nil
	}
	name := sourceName(importPath)
	source, exists := s.sources[name]
	if !exists {
		return nil, fmt.Errorf("there is no %s", name)
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: s, IgnoreFuncBodies: true}
	pkg, err := config.Check(importPath, positions, []*ast.File{file}, nil)
	if err != nil {
		return nil, err
	}
	if s.checked == nil {
		s.checked = map[string]*types.Package{}
	}
	s.checked[importPath] = pkg
	return pkg, nil
}
