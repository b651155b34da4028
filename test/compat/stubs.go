package main

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// stubs writes the API as Go declarations without bodies, one text a package. Unlike export data, these can be read in
// a diff, hold no file's path, and compile with every later toolchain.
//
// They have everything that another module can reach, and nothing else. A public type whose underlying type is an internal
// one shows only its exported fields. An internal type that the API names is declared, with its members, in its own package.
func (a *api) stubs() (files, error) {
	w := stubWriter{}
	for _, pkg := range a.public {
		w.stubOf(pkg)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				w.declare(object)
			}
		}
	}
	stubs := files{}
	for pkg, s := range w {
		source, err := format.Source([]byte(s.String()))
		if err != nil {
			return nil, fmt.Errorf("the declarations of %s: %w", pkg.Path(), err)
		}
		stubs[sourceName(pkg.Path())] = string(source)
	}
	// The declarations are compared with the API that they came from, so that a construct which was written wrongly is never stored.
	breaks, err := a.breaks(stubs)
	if err == nil && len(breaks) > 0 {
		err = fmt.Errorf("the declarations differ from the API that they were made from: %q", breaks)
	}
	return stubs, err
}

// stub is the declarations of one package.
type stub struct {
	pkg          *types.Package
	imports      map[string]bool
	declarations map[string]string // The key is the declared name.
}

// qualifier returns the name under which another package is known, and imports it.
func (s *stub) qualifier(other *types.Package) string {
	if other == s.pkg {
		return ""
	}
	s.imports[other.Path()] = true
	return other.Name()
}

func (s *stub) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "package %s\n\n", s.pkg.Name())
	for _, importPath := range slices.Sorted(maps.Keys(s.imports)) {
		fmt.Fprintf(&text, "import %q\n", importPath)
	}
	for _, name := range slices.Sorted(maps.Keys(s.declarations)) {
		fmt.Fprintln(&text, s.declarations[name])
	}
	return text.String()
}

type stubWriter map[*types.Package]*stub

func (w stubWriter) stubOf(pkg *types.Package) *stub {
	if w[pkg] == nil {
		w[pkg] = &stub{pkg: pkg, imports: map[string]bool{}, declarations: map[string]string{}}
	}
	return w[pkg]
}

// declare adds an object if it is ours, and then the types that it names.
func (w stubWriter) declare(object types.Object) {
	if object.Pkg() == nil || !isOurs(object.Pkg().Path()) {
		return
	}
	s := w.stubOf(object.Pkg())
	name := object.Name()
	if _, declared := s.declarations[name]; declared {
		return
	}
	s.declarations[name] = "" // This ends the recursion for a type that refers to itself.
	switch object := object.(type) {
	case *types.Const:
		typeName := w.typeString(s, object.Type())
		if strings.HasPrefix(typeName, "untyped ") {
			typeName = ""
		}
		s.declarations[name] = fmt.Sprintf("const %s %s = %s", name, typeName, object.Val().ExactString())
	case *types.Var:
		s.declarations[name] = fmt.Sprintf("var %s %s", name, w.typeString(s, object.Type()))
	case *types.Func:
		s.declarations[name] = "func " + w.function(s, object)
	case *types.TypeName:
		s.declarations[name] = w.typeDeclaration(s, object)
	}
}

func (w stubWriter) function(s *stub, f *types.Func) string {
	return f.Name() + strings.TrimPrefix(w.typeString(s, f.Type()), "func")
}

func (w stubWriter) typeDeclaration(s *stub, object *types.TypeName) string {
	named, isDefined := object.Type().(*types.Named)
	if !isDefined {
		return fmt.Sprintf("type %s = %s", w.typeString(s, object.Type()), w.typeString(s, types.Unalias(object.Type())))
	}
	var definition string
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		definition = w.structure(s, underlying)
	case *types.Interface:
		definition = w.methodSet(s, underlying)
	default:
		definition = w.typeString(s, underlying)
	}
	var methods []string
	for method := range named.Methods() {
		if method.Exported() {
			methods = append(methods, fmt.Sprintf("\nfunc (%s) %s", w.typeString(s, method.Signature().Recv().Type()), w.function(s, method)))
		}
	}
	slices.Sort(methods)
	return fmt.Sprintf("\ntype %s %s\n%s\n", w.typeString(s, named), definition, strings.Join(methods, ""))
}

// structure writes a struct type. It leaves out the private fields, but records if one of them keeps values from being compared.
func (w stubWriter) structure(s *stub, structure *types.Struct) string {
	var lines []string
	privateFieldsCompare := true
	for i := range structure.NumFields() {
		field := structure.Field(i)
		var line string
		switch {
		case field.Embedded(): // Even a private embedded field can promote exported members.
			line = w.typeString(s, field.Type())
		case field.Exported():
			line = field.Name() + " " + w.typeString(s, field.Type())
		default:
			privateFieldsCompare = privateFieldsCompare && types.Comparable(field.Type())
			continue
		}
		if tag := structure.Tag(i); tag != "" && strconv.CanBackquote(tag) {
			line += " `" + tag + "`"
		}
		lines = append(lines, line)
	}
	if !privateFieldsCompare {
		lines = append(lines, "_ [0]func() // not comparable")
	}
	return "struct {\n" + strings.Join(lines, "\n") + "\n}"
}

// methodSet writes an interface type. One placeholder stands for all private methods. They matter because no other module can
// implement such an interface, which may therefore gain methods.
func (w stubWriter) methodSet(s *stub, methods *types.Interface) string {
	var lines []string
	sealed := false
	for method := range methods.Methods() {
		if method.Exported() {
			lines = append(lines, w.function(s, method))
		} else {
			sealed = true
		}
	}
	if sealed {
		lines = append(lines, "sealed()")
	}
	return "interface {\n" + strings.Join(lines, "\n") + "\n}"
}

// typeString returns a type as it is written in the package of s, and declares those of our types that it refers to.
func (w stubWriter) typeString(s *stub, t types.Type) string {
	w.declareTypesIn(t)
	return types.TypeString(t, s.qualifier)
}

func (w stubWriter) declareTypesIn(t types.Type) {
	switch t := t.(type) {
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}: // This is a defined type or an alias.
		w.declare(t.Obj())
		for argument := range t.TypeArgs().Types() {
			w.declareTypesIn(argument)
		}
	case *types.Map:
		w.declareTypesIn(t.Key())
		w.declareTypesIn(t.Elem())
	case interface{ Elem() types.Type }:
		w.declareTypesIn(t.Elem())
	case *types.Signature:
		w.declareTypesIn(t.Params())
		w.declareTypesIn(t.Results())
	case *types.Tuple:
		for variable := range t.Variables() {
			w.declareTypesIn(variable.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			w.declareTypesIn(field.Type())
		}
	case *types.Interface:
		for method := range t.Methods() {
			w.declareTypesIn(method.Type())
		}
	}
}
