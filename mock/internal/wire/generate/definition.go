package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	requestDirective = "//wire:request"
	resultType       = "Result"
	wordSize         = 8
)

// definition is what package wire declares. Its fields are exported for the templates.
type definition struct {
	// Structs are those that travel, each after any that it contains.
	Structs  []*structure
	Requests []*structure
	Result   *structure
	Groups   []constantGroup
}

// structure is a struct that travels.
type structure struct {
	Name, Doc string
	Fields    []field
	IsRequest bool
	Title     string
}

// fieldKind says how a field travels.
type fieldKind string

const (
	integerField fieldKind = "integer"
	enumField    fieldKind = "enum"
	boolField    fieldKind = "bool"
	textField    fieldKind = "text"
	structField  fieldKind = "struct"
	sliceField   fieldKind = "slice"
)

type field struct {
	Name, Doc string
	Kind      fieldKind
	// Type is as Go spells it.
	Type string
	// Struct is the type of a structField, or of the items of a sliceField.
	Struct *structure
	// Offset is the field's place in its struct, if every string and slice before it is empty.
	Offset int
}

// constantGroup is one const declaration.
type constantGroup struct {
	// Enum is the type of the constants if they have a named one. They then count up from 0.
	Enum      string
	Doc       string
	Constants []constant
}

type constant struct {
	Name, Doc string
	// Value is a literal of both Go and C.
	Value string
}

// Last returns the group's last constant.
func (g constantGroup) Last() constant { return g.Constants[len(g.Constants)-1] }

// MinSize returns the struct's size in a frame if all its strings and slices are empty.
func (s *structure) MinSize() int {
	size := 0
	for _, f := range s.Fields {
		if f.Kind == structField {
			size += f.Struct.MinSize()
		} else {
			size += wordSize
		}
	}
	return size
}

// IsFixed reports whether the struct is all words. C then sends and receives it just as it lies in memory.
func (s *structure) IsFixed() bool {
	return !slices.ContainsFunc(s.Fields, func(f field) bool {
		return f.Kind == textField || f.Kind == sliceField || f.Kind == structField && !f.Struct.IsFixed()
	})
}

// declaration is a type of the definition, as it is written.
type declaration struct {
	spec *ast.TypeSpec
	doc  *ast.CommentGroup
}

// definitionReader builds a definition from syntax.
type definitionReader struct {
	definition
	declarations map[string]declaration
	// typeNames are in the order of declaration.
	typeNames []string
	// structs has an entry that is nil while the struct's own fields are being read.
	structs map[string]*structure
}

func readDefinition(folder string) (*definition, error) {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range definitionFiles(folder) {
		file, err := parser.ParseFile(positions, filepath.Join(folder, name), nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	// Only the values of the constants are needed, and they do not depend on the imports and files that are missing here.
	checker := types.Config{Error: func(error) {}}
	checked, _ := checker.Check("wire", positions, files, nil)

	r := &definitionReader{declarations: map[string]declaration{}, structs: map[string]*structure{}}
	for _, file := range files {
		if err := r.readFile(file, checked.Scope()); err != nil {
			return nil, err
		}
	}
	if err := r.readRequestsAndResult(); err != nil {
		return nil, err
	}
	return &r.definition, nil
}

func (r *definitionReader) readFile(file *ast.File, scope *types.Scope) error {
	for _, decl := range file.Decls {
		general, ok := decl.(*ast.GenDecl)
		switch {
		case ok && general.Tok == token.TYPE:
			for _, spec := range general.Specs {
				spec := spec.(*ast.TypeSpec)
				r.declarations[spec.Name.Name] = declaration{spec: spec, doc: general.Doc}
				r.typeNames = append(r.typeNames, spec.Name.Name)
			}
		case ok && general.Tok == token.CONST:
			if err := r.readConstants(general, scope); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *definitionReader) readConstants(decl *ast.GenDecl, scope *types.Scope) error {
	group := constantGroup{Doc: decl.Doc.Text()}
	for i, spec := range decl.Specs {
		spec := spec.(*ast.ValueSpec)
		name := spec.Names[0].Name
		object := scope.Lookup(name).(*types.Const)
		value := object.Val().ExactString()
		if named, ok := object.Type().(*types.Named); ok {
			group.Enum = named.Obj().Name()
			group.Doc = r.declarations[group.Enum].doc.Text()
			if value != strconv.Itoa(i) {
				return fmt.Errorf("%s is %s, but the constants of a %s must count up from 0", name, value, group.Enum)
			}
		}
		group.Constants = append(group.Constants, constant{Name: name, Doc: spec.Doc.Text(), Value: value})
	}
	r.Groups = append(r.Groups, group)
	return nil
}

func (r *definitionReader) readRequestsAndResult() error {
	for _, name := range r.typeNames {
		quotedTitle, isRequest := directive(r.declarations[name].doc)
		if !isRequest {
			continue
		}
		request, err := r.readStruct(name)
		if err != nil {
			return err
		}
		request.IsRequest = true
		if quotedTitle != "" {
			request.Title, err = strconv.Unquote(quotedTitle)
			if err != nil {
				return fmt.Errorf("%s: the title after %s must be a quoted string, not %s", name, requestDirective, quotedTitle)
			}
		}
		r.Requests = append(r.Requests, request)
	}
	result, err := r.readStruct(resultType)
	if err != nil {
		return err
	}
	if !result.IsFixed() {
		return errors.New("a Result can hold no string or slice, since C receives it as it lies in memory")
	}
	r.Result = result
	return nil
}

// directive returns what follows the request directive in the comment, if that has one.
func directive(doc *ast.CommentGroup) (argument string, found bool) {
	if doc == nil {
		return "", false
	}
	for _, line := range doc.List {
		if rest, ok := strings.CutPrefix(line.Text, requestDirective); ok {
			return strings.TrimSpace(rest), true
		}
	}
	return "", false
}

// syntaxOf returns nil unless the definition has a struct of this name.
func (r *definitionReader) syntaxOf(name string) *ast.StructType {
	declared, ok := r.declarations[name]
	if !ok {
		return nil
	}
	syntax, _ := declared.spec.Type.(*ast.StructType)
	return syntax
}

func (r *definitionReader) readStruct(name string) (*structure, error) {
	if known, seen := r.structs[name]; seen {
		if known == nil {
			return nil, fmt.Errorf("%s contains itself", name)
		}
		return known, nil
	}
	syntax := r.syntaxOf(name)
	if syntax == nil {
		return nil, fmt.Errorf("%s is not a struct of the definition", name)
	}
	r.structs[name] = nil
	s := &structure{Name: name, Doc: r.declarations[name].doc.Text()}
	for _, declared := range syntax.Fields.List {
		if len(declared.Names) != 1 {
			return nil, fmt.Errorf("%s: each field needs a name and a line of its own", name)
		}
		f := field{Name: declared.Names[0].Name, Doc: declared.Doc.Text(), Type: types.ExprString(declared.Type), Offset: s.MinSize()}
		if err := r.classify(&f, declared.Type); err != nil {
			return nil, fmt.Errorf("%s.%s: %w", name, f.Name, err)
		}
		s.Fields = append(s.Fields, f)
	}
	r.structs[name] = s
	r.Structs = append(r.Structs, s)
	return s, nil
}

// classify sets the field's Kind and Struct. It takes any other named type for an integer, which the Go compiler then checks.
func (r *definitionReader) classify(f *field, syntax ast.Expr) (err error) {
	_, isLocalName := syntax.(*ast.Ident)
	_, isImportedName := syntax.(*ast.SelectorExpr)
	itemType, isSlice := strings.CutPrefix(f.Type, "[]")
	switch {
	case isSlice:
		f.Kind = sliceField
		f.Struct, err = r.readStruct(itemType)
	case !isLocalName && !isImportedName:
		err = fmt.Errorf("a %s cannot travel", f.Type)
	case f.Type == "string":
		f.Kind = textField
	case f.Type == "bool":
		f.Kind = boolField
	case r.syntaxOf(f.Type) != nil:
		f.Kind = structField
		f.Struct, err = r.readStruct(f.Type)
	case slices.ContainsFunc(r.Groups, func(g constantGroup) bool { return g.Enum == f.Type }):
		f.Kind = enumField
	default:
		f.Kind = integerField
	}
	return err
}
