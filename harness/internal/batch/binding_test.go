package batch_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/harness/internal/batch"
	"github.com/allcheck/allcheck/internal/test/testenv"
)

// Package cuda cannot import this one, so no compiler holds its device to the interface. If the two drifted apart,
// timed calls would quietly be issued one by one. Its source serves here, since a device needs cgo and a library.
func TestTheNCCLBindingsDeviceIsAPreparer(t *testing.T) {
	methods := methodsInSource(t, filepath.Join(testenv.Root(), "cuda"), "*device")
	for method := range reflect.TypeFor[batch.Preparer]().Methods() {
		NewWithT(t).Expect(methods[method.Name]).To(Equal(method.Type.String()), "the type of %s in package cuda", method.Name)
	}
}

// methodsInSource returns the type of each of a receiver's methods by its name, written as package reflect does.
func methodsInSource(t *testing.T, folder, receiver string) map[string]string {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	methods := map[string]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		for _, declaration := range file.Decls {
			function, isFunction := declaration.(*ast.FuncDecl)
			if isFunction && typesOf(function.Recv) == receiver {
				methods[function.Name.Name] = "func(" + typesOf(function.Type.Params) + ") (" + typesOf(function.Type.Results) + ")"
			}
		}
	}
	return methods
}

// typesOf lists the types of some parameters, without their names.
func typesOf(parameters *ast.FieldList) string {
	if parameters == nil {
		return ""
	}
	var list []string
	for _, field := range parameters.List {
		for range max(len(field.Names), 1) {
			list = append(list, types.ExprString(field.Type))
		}
	}
	return strings.Join(list, ", ")
}
