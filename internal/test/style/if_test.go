package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allcheck/allcheck/internal/test/testenv"
)

// hidesAnAction reports whether the first clause of an if statement does anything but assign a value that its condition tests.
func hidesAnAction(statement *ast.IfStmt) bool {
	if statement.Init == nil {
		return false
	}
	assignment, isAssignment := statement.Init.(*ast.AssignStmt)
	if !isAssignment {
		return true
	}
	if assignment.Tok != token.DEFINE && assignment.Tok != token.ASSIGN {
		return true
	}
	isTested := func(assigned ast.Expr) bool { return mentions(statement.Cond, assigned) }
	return !slices.ContainsFunc(assignment.Lhs, isTested)
}

// mentions reports whether part is written somewhere in whole.
func mentions(whole, part ast.Expr) bool {
	for node := range ast.Preorder(whole) {
		expression, isExpression := node.(ast.Expr)
		if isExpression && types.ExprString(expression) == types.ExprString(part) {
			return true
		}
	}
	return false
}

// hiddenActions lists the if statements of a Go file that hide an action. If source is nil, the file is read.
func hiddenActions(t *testing.T, path string, source any) []token.Position {
	t.Helper()
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var found []token.Position
	for node := range ast.Preorder(file) {
		statement, isIf := node.(*ast.IfStmt)
		if isIf && hidesAnAction(statement) {
			found = append(found, positions.Position(statement.Pos()))
		}
	}
	return found
}

func TestNoIfHidesAnAction(t *testing.T) {
	files := 0
	err := filepath.WalkDir(testenv.Root(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path != testenv.Root() && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if filepath.Ext(path) != ".go" {
			return nil
		}
		files++
		for _, position := range hiddenActions(t, path, nil) {
			t.Errorf("%s: put the first clause of this if on a line of its own", position)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if files == 0 {
		t.Fatalf("there is no Go file under %s", testenv.Root())
	}
}

func TestAHiddenActionIsCaught(t *testing.T) {
	for clauses, wantCaught := range map[string]bool{
		"free(p); color == none":      true,
		"rounds++; rounds > 3":        true,
		"total += n; total > limit":   true,
		"done <- result; isLast":      true,
		"a, b = b, a; isLast":         true,
		"w.count = 0; v.count > 0":    true,
		"isLast":                      false,
		"err := f(); err != nil":      false,
		"value, ok := m[key]; ok":     false,
		"w.count = f(); w.count == 0": false,
	} {
		source := "package p; func f() { if " + clauses + " {} }"
		caught := len(hiddenActions(t, "planted.go", source)) > 0
		if caught != wantCaught {
			t.Errorf("if %s: caught is %t, want %t", clauses, caught, wantCaught)
		}
	}
}
