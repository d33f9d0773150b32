package release

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// exportedAPI has a line for each promise that a module's importable packages make,
// written so that a change which could break a user changes a line, and any other at most adds one.
func exportedAPI(t *testing.T, dir string) []string {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("loading %s: %v", dir, err)
	}
	var lines []string
	for _, p := range loaded {
		if p.Name == "main" || strings.Contains(p.PkgPath+"/", "/internal/") {
			continue
		}
		w := apiWriter{p.Types}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				for _, line := range w.object(object) {
					lines = append(lines, strings.TrimPrefix(p.PkgPath, p.Module.Path+"/")+": "+line)
				}
			}
		}
	}
	return lines
}

type apiWriter struct{ pkg *types.Package }

func (w apiWriter) object(object types.Object) []string {
	switch o := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", o.Name(), w.typ(o.Type()), o.Val().ExactString())}
	case *types.Func:
		return []string{"func " + o.Name() + w.signature(o.Signature())}
	case *types.TypeName:
		if named, ok := o.Type().(*types.Named); ok {
			return w.named(named)
		}
		return []string{fmt.Sprintf("type %s = %s", o.Name(), w.typ(types.Unalias(o.Type())))}
	default:
		return []string{fmt.Sprintf("var %s %s", o.Name(), w.typ(o.Type()))}
	}
}

func (w apiWriter) named(named *types.Named) []string {
	name := "type " + named.Obj().Name()
	head := name + w.typeParameters(named.TypeParams())
	var lines []string
	switch under := named.Underlying().(type) {
	case *types.Struct:
		lines = append(lines, head+" struct")
		for field := range under.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("%s, field %s %s", name, field.Name(), w.typ(field.Type())))
			}
		}
		// A struct with no field to see is only ever handled by pointer, or passed on.
		if types.Comparable(under) && len(lines) > 1 {
			lines = append(lines, name+", comparable")
		}
	case *types.Interface:
		// Users may implement it, so a further method breaks them, unless one that is not exported rules that out.
		var methods []string
		for method := range under.Methods() {
			methods = append(methods, method.Name())
		}
		switch {
		case !under.IsMethodSet():
			lines = append(lines, head+" "+w.typ(under))
		case slices.ContainsFunc(slices.Collect(under.Methods()), func(m *types.Func) bool { return !m.Exported() }):
			lines = append(lines, head+" interface, sealed")
		default:
			lines = append(lines, fmt.Sprintf("%s interface { %s }", head, strings.Join(methods, ", ")))
		}
	default:
		lines = append(lines, head+" "+w.typ(under))
	}
	byValue := types.NewMethodSet(named)
	for _, set := range []*types.MethodSet{byValue, types.NewMethodSet(types.NewPointer(named))} {
		for method := range set.Methods() {
			kind := "method"
			if byValue.Lookup(w.pkg, method.Obj().Name()) == nil {
				kind = "pointer method"
			}
			if method.Obj().Exported() {
				lines = append(lines, fmt.Sprintf("%s, %s %s%s", name, kind, method.Obj().Name(), w.signature(method.Type().(*types.Signature))))
			}
		}
	}
	return lines
}

// typ leaves out the names of parameters, which are no promise.
func (w apiWriter) typ(typ types.Type) string {
	switch t := typ.(type) {
	case *types.Signature:
		return "func" + w.signature(t)
	case *types.Slice:
		return "[]" + w.typ(t.Elem())
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", w.typ(t.Key()), w.typ(t.Elem()))
	}
	return strings.ReplaceAll(types.TypeString(typ, func(p *types.Package) string {
		if p == w.pkg {
			return ""
		}
		return p.Name()
	}), "interface{}", "any")
}

func (w apiWriter) signature(s *types.Signature) string {
	list := func(tuple *types.Tuple) (names []string) {
		for variable := range tuple.Variables() {
			names = append(names, w.typ(variable.Type()))
		}
		return names
	}
	parameters, results := list(s.Params()), list(s.Results())
	if s.Variadic() {
		last := len(parameters) - 1
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := fmt.Sprintf("%s(%s)", w.typeParameters(s.TypeParams()), strings.Join(parameters, ", "))
	if len(results) > 1 {
		return fmt.Sprintf("%s (%s)", text, strings.Join(results, ", "))
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (w apiWriter) typeParameters(list *types.TypeParamList) string {
	var parts []string
	for parameter := range list.TypeParams() {
		parts = append(parts, parameter.Obj().Name()+" "+w.typ(parameter.Constraint()))
	}
	if parts == nil {
		return ""
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
