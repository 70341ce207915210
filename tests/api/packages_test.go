package api_test

import (
	"fmt"
	"go/types"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/relkey/relkey/internal/testkit/apitest"
)

const module = "github.com/relkey/relkey"

func TestRecordedAPI(t *testing.T) {
	var public []string
	for _, p := range load(t, packages.NeedName, module+"/...") {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") {
			public = append(public, p.PkgPath)
		}
	}
	var lines []string
	for _, p := range load(t, packages.NeedName|packages.NeedTypes, public...) {
		s := surface{pkg: p.Types, prefix: strings.TrimPrefix(p.PkgPath, "github.com/relkey/")}
		s.add("package")
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				s.object(object)
			}
		}
		lines = append(lines, s.lines...)
	}
	for _, line := range lines {
		if strings.Contains(line, "/internal/") || strings.Contains(line, "rueidis") {
			t.Errorf("a private type shows: %s", line)
		}
	}
	apitest.Check(t, "../..", "api/go.txt", lines)
}

func load(t *testing.T, mode packages.LoadMode, patterns ...string) []*packages.Package {
	loaded, err := packages.Load(&packages.Config{Mode: mode}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("%v does not load: %v", patterns, err)
	}
	return loaded
}

// surface lists what programs can depend on in one package.
type surface struct {
	pkg    *types.Package
	prefix string
	lines  []string
}

func (s *surface) add(format string, args ...any) {
	s.lines = append(s.lines, s.prefix+": "+fmt.Sprintf(format, args...))
}

func (s *surface) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		s.add("const %s %s = %s", o.Name(), s.text(o.Type()), o.Val().ExactString())
	case *types.Var:
		s.add("var %s %s", o.Name(), s.text(o.Type()))
	case *types.Func:
		s.add("func %s%s", o.Name(), s.signature(o.Signature()))
	case *types.TypeName:
		// An alias shows the fields and methods of the type behind it.
		s.named(o.Name(), types.Unalias(o.Type()).(*types.Named))
	}
}

func (s *surface) named(name string, t *types.Named) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		s.add("type %s%s struct", name, s.typeParameters(t.TypeParams()))
		for field := range fields.Fields() {
			if field.Exported() {
				s.add("field %s.%s %s", name, field.Name(), s.text(field.Type()))
			}
		}
		// Options may gain fields of any type.
		if fields.NumFields() > 0 && fields.Field(0).Exported() && types.Comparable(t) && !strings.HasSuffix(name, "Options") {
			s.add("type %s is comparable", name)
		}
	} else {
		s.add("type %s%s %s", name, s.typeParameters(t.TypeParams()), s.text(t.Underlying()))
	}
	ofValue := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method := selection.Obj().(*types.Func); method.Exported() {
			receiver := name
			if ofValue.Lookup(nil, method.Name()) == nil {
				receiver = "*" + name
			}
			s.add("method (%s) %s%s", receiver, method.Name(), s.signature(method.Signature()))
		}
	}
}

// signature leaves out the names of parameters, which no caller depends on.
func (s *surface) signature(f *types.Signature) string {
	parameters := s.list(f.Params())
	if last := len(parameters) - 1; f.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := s.typeParameters(f.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	if f.Results().Len() > 0 {
		text += " (" + strings.Join(s.list(f.Results()), ", ") + ")"
	}
	return text
}

func (s *surface) list(tuple *types.Tuple) (texts []string) {
	for v := range tuple.Variables() {
		texts = append(texts, s.text(v.Type()))
	}
	return texts
}

func (s *surface) typeParameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var texts []string
	for p := range list.TypeParams() {
		texts = append(texts, p.Obj().Name()+" "+s.text(p.Constraint()))
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func (s *surface) text(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		return "func" + s.signature(f)
	}
	return strings.ReplaceAll(types.TypeString(t, types.RelativeTo(s.pkg)), "github.com/relkey/", "")
}
