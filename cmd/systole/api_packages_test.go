package main

import (
	"fmt"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const modulePrefix = "github.com/systole/systole/"

// packageFeatures lists all that other modules can use, one feature on a line,
// in such a way that a compatible change only adds lines.
func packageFeatures(t *testing.T) (features []string) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes, Dir: "../.."}, "./...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the packages do not load: %v", err)
	}
	for _, p := range loaded {
		for _, file := range p.GoFiles {
			// go test caches a result until something that the test itself looked at changes.
			_, _ = os.Stat(file)
			_, _ = os.Stat(filepath.Dir(file))
		}
		if p.Name != "main" && !isInternal(p.Types) {
			features = append(features, (&lister{pkg: p.Types, hidden: map[*types.Named]string{}}).list()...)
		}
	}
	return features
}

func isInternal(p *types.Package) bool {
	return slices.Contains(strings.Split(p.Path(), "/"), "internal")
}

// A lister lists the features of one package.
type lister struct {
	pkg      *types.Package
	features []string
	// hidden holds the types that users can reach but not import, each under the
	// name that it is listed by: that of its alias, if it has one.
	hidden map[*types.Named]string
}

func (l *lister) add(format string, args ...any) {
	l.features = append(l.features, strings.TrimPrefix(l.pkg.Path(), modulePrefix)+": "+fmt.Sprintf(format, args...))
}

func (l *lister) list() []string {
	var exported []types.Object
	for _, name := range l.pkg.Scope().Names() {
		if object := l.pkg.Scope().Lookup(name); object.Exported() {
			exported = append(exported, object)
			if _, isType := object.(*types.TypeName); isType {
				if named, ok := types.Unalias(object.Type()).(*types.Named); ok && isHidden(named) {
					l.hidden[named] = name
				}
			}
		}
	}
	for _, object := range exported {
		switch name := object.Name(); object := object.(type) {
		case *types.Const:
			l.add("const %s %s = %s", name, l.text(object.Type()), object.Val().ExactString())
		case *types.Var:
			l.add("var %s %s", name, l.text(object.Type()))
		case *types.Func:
			l.add("func %s%s", name, l.signature(object.Signature()))
		case *types.TypeName:
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && (!object.IsAlias() || isHidden(named)) {
				l.named(name, named)
			} else {
				l.add("type %s = %s", name, l.text(object.Type()))
			}
		}
	}
	return l.features
}

func isHidden(t *types.Named) bool {
	p := t.Obj().Pkg()
	return p != nil && (isInternal(p) || !t.Obj().Exported())
}

func (l *lister) named(name string, t *types.Named) {
	declared := name + l.typeParams(t.TypeParams())
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		l.add("type %s struct", declared)
		l.fields(name, underlying)
		if types.Comparable(t) {
			l.add("type %s is comparable", name)
		}
	case *types.Interface:
		// All on one line, since one more method would break every implementation.
		l.add("type %s %s", declared, l.text(underlying))
		return
	default:
		l.add("type %s %s", declared, l.text(underlying))
	}
	ofValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f := method.Obj().(*types.Func); f.Exported() {
			receiver := name
			if ofValue.Lookup(f.Pkg(), f.Name()) == nil {
				receiver = "*" + name
			}
			l.add("method (%s) %s%s", receiver, f.Name(), l.signature(f.Signature()))
		}
	}
}

func (l *lister) fields(name string, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		if !field.Exported() {
			base := field.Type()
			if pointer, ok := base.(*types.Pointer); ok {
				base = pointer.Elem()
			}
			if promoted, ok := base.Underlying().(*types.Struct); ok && field.Embedded() {
				l.fields(name, promoted)
			}
			continue
		}
		l.add("field %s.%s %s", name, field.Name(), l.text(field.Type()))
		if field.Embedded() {
			l.add("field %s.%s is embedded", name, field.Name())
		}
		if key, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ","); key != "" && key != "-" {
			l.add("field %s.%s has the JSON key %s", name, field.Name(), key)
		}
	}
}

// text spells a type without the names of parameters, which are free to change.
// It also lists each hidden type that it is the first to meet.
func (l *lister) text(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return "*" + l.text(t.Elem())
	case *types.Slice:
		return "[]" + l.text(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), l.text(t.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", l.text(t.Key()), l.text(t.Elem()))
	case *types.Signature:
		return "func" + l.signature(t)
	case *types.Interface:
		if !t.IsMethodSet() {
			return t.String()
		}
		var methods []string
		for f := range t.Methods() {
			methods = append(methods, f.Name()+l.signature(f.Signature()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	case *types.Named:
		var args []string
		for arg := range t.TypeArgs().Types() {
			args = append(args, l.text(arg))
		}
		return l.name(t.Origin()) + bracketed(args)
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

func (l *lister) name(t *types.Named) string {
	name, p := t.Obj().Name(), t.Obj().Pkg()
	if p != nil && p != l.pkg {
		name = strings.TrimPrefix(p.Path(), modulePrefix) + "." + name
	}
	if !isHidden(t) {
		return name
	}
	if l.hidden[t] == "" {
		l.hidden[t] = name
		l.named(name, t)
	}
	return l.hidden[t]
}

func (l *lister) signature(s *types.Signature) string {
	texts := func(tuple *types.Tuple) (list []string) {
		for v := range tuple.Variables() {
			list = append(list, l.text(v.Type()))
		}
		return list
	}
	params, results := texts(s.Params()), strings.Join(texts(s.Results()), ", ")
	last := len(params) - 1
	if s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	if s.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace(l.typeParams(s.TypeParams()) + "(" + strings.Join(params, ", ") + ") " + results)
}

func (l *lister) typeParams(list *types.TypeParamList) string {
	var params []string
	for p := range list.TypeParams() {
		params = append(params, p.Obj().Name()+" "+l.text(p.Constraint()))
	}
	return bracketed(params)
}

func bracketed(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}
