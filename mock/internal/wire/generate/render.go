package main

import (
	"bytes"
	"embed"
	"go/format"
	"regexp"
	"strings"
	"text/template"

	"github.com/allcheck/allcheck/harness/ccl"
)

//go:embed *.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"lower":    snakeCase,
	"upper":    func(name string) string { return strings.ToUpper(snakeCase(name)) },
	"cName":    cName,
	"comment":  cComment,
	"kinds":    ccl.Kinds,
	"hostCode": func() int { return int(ccl.Host) },
}).ParseFS(templateFiles, "*.tmpl"))

func render(name string, d *definition) ([]byte, error) {
	var text bytes.Buffer
	err := templates.ExecuteTemplate(&text, name, d)
	return text.Bytes(), err
}

func goCodec(d *definition) ([]byte, error) {
	text, err := render("codec.go.tmpl", d)
	if err != nil {
		return nil, err
	}
	return format.Source(text)
}

func cHeader(d *definition) ([]byte, error) { return render("protocol.h.tmpl", d) }

var (
	// oddNames are those whose capitals do not mark their words.
	oddNames      = strings.NewReplacer("DType", "Dtype", "GPUs", "Gpus", "-", "_")
	startOfWord   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	endOfInitials = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
)

// snakeCase turns "NVMLResult" into "nvml_result", and "all-reduce" into "all_reduce".
func snakeCase(name string) string {
	name = oddNames.Replace(name)
	name = startOfWord.ReplaceAllString(name, "${1}_$2")
	name = endOfInitials.ReplaceAllString(name, "${1}_$2")
	return strings.ToLower(name)
}

// cName returns the struct's tag in C.
func cName(s *structure) string {
	if s.IsRequest {
		return snakeCase(s.Name) + "_request"
	}
	return snakeCase(s.Name)
}

// cComment returns a Go doc comment as whole lines of C at this indent, or nothing if it is empty.
func cComment(indent, doc string) string {
	doc = strings.NewReplacer("[", "", "]", "").Replace(strings.TrimSpace(doc))
	if doc == "" {
		return ""
	}
	return indent + "/* " + strings.ReplaceAll(doc, "\n", "\n"+indent+" * ") + " */\n"
}
