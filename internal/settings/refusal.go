package settings

import (
	"os"
	"regexp"
)

// Refusal is an error of [Load], with the paths that it takes to report that. Each is "" if the user gave none that can be read.
type Refusal struct {
	error
	// ReportDir is where the reports were to go. Baseline may be there too, and must then not be replaced.
	ReportDir, Baseline string
	MetricsFile         string
}

func (r *Refusal) Unwrap() error { return r.error }

// pathLines matches the lines of a file that give one of a refusal's paths.
var pathLines = regexp.MustCompile(`(?m)^["']?(report-dir|baseline|metrics-file)["']?[ \t]*:.*$`)

// refusalOf finds the paths in settings that cannot be loaded. It reads the file's lines one by one, since the file as a whole may be no YAML.
func refusalOf(err error, file fileText, flags map[string]string) *Refusal {
	const mostLines = 3
	s := Default()
	for _, line := range pathLines.FindAllString(file.text, mostLines) {
		_ = s.readYAML(file.path, line) // a line that is wrong gives no path
	}
	for _, field := range []*string{&s.ReportDir, &s.Baseline, &s.MetricsFile} {
		key := s.KeyOf(field)
		_ = s.setFromUser(key, "", given{text: os.Getenv(key.Variable())})
		_ = s.setFromUser(key, "", given{text: flags[key.Name]})
	}
	return s.RefusalOf(err)
}

// RefusalOf returns an error that concerns s, or the command line that it came from, with the paths of s.
func (s *Settings) RefusalOf(err error) *Refusal {
	return &Refusal{error: err, ReportDir: s.ReportDir, Baseline: s.Baseline, MetricsFile: s.MetricsFile}
}
