package dropin

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/allcheck/allcheck/mock/internal/hub"
)

// event is one of the Trace Event Format's, which Perfetto opens. Times are in microseconds.
type event struct {
	Name     string            `json:"name"`
	Phase    string            `json:"ph"`
	Time     float64           `json:"ts"`
	Duration float64           `json:"dur"`
	Process  int               `json:"pid"`
	Track    int               `json:"tid"`
	Scope    string            `json:"s,omitempty"`
	Args     map[string]string `json:"args,omitempty"`
}

func writeTimeline(dir string, gpus *hub.Hub, findings []error) error {
	path := filepath.Join(dir, "timeline.json")
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		var file *os.File
		if file, err = os.Create(path); err == nil {
			err = errors.Join(encodeTimeline(file, gpus, findings), file.Close())
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write the timeline: %w", err)
	}
	return nil
}

func encodeTimeline(file io.Writer, gpus *hub.Hub, findings []error) error {
	out, separator := bufio.NewWriter(file), `{"displayTimeUnit":"ns","traceEvents":[`+"\n"
	emit := func(e event) {
		text, _ := json.Marshal(e) // its numbers are finite
		_, _ = fmt.Fprintf(out, "%s%s", separator, text)
		separator = ",\n"
	}
	emit(event{Name: "process_name", Phase: "M", Args: map[string]string{"name": "allcheck mock"}})
	spans, dropped := gpus.History()
	if dropped > 0 {
		emit(event{Name: fmt.Sprintf("%d earlier spans were left out", dropped), Phase: "i", Scope: "g"})
	}
	named, end := map[[2]int]bool{}, 0.0
	name := func(what string, process, track int, text string) {
		if !named[[2]int{process, track}] {
			named[[2]int{process, track}] = true
			emit(event{Name: what, Phase: "M", Process: process, Track: track, Args: map[string]string{"name": gpus.Expand(text)}})
		}
	}
	for _, span := range spans {
		name("process_name", span.Process.ID, 0, span.Process.Name)
		name("thread_name", span.Process.ID, span.Track.ID, span.Track.Name)
		e := event{Name: span.Name, Phase: "X", Process: span.Process.ID, Track: span.Track.ID, Args: details(span, gpus.Expand)}
		e.Time, e.Duration = microseconds(span.Start.Sub(spans[0].Start)), microseconds(span.End.Sub(span.Start))
		emit(e)
		end = max(end, e.Time+e.Duration)
	}
	for _, finding := range findings {
		headline, _, _ := strings.Cut(finding.Error(), "\n")
		emit(event{Name: headline, Phase: "i", Scope: "g", Time: end, Args: map[string]string{"finding": finding.Error()}})
	}
	_, _ = out.WriteString("\n]}\n") // Flush has any error
	return out.Flush()
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func details(span hub.Span, expand func(string) string) map[string]string {
	args := map[string]string{}
	if span.Site != "" {
		args["at"] = expand(span.Site)
	}
	if span.Match != "" {
		args["match"] = span.Match
	}
	if span.Err != nil {
		args["error"] = expand(span.Err.Error())
	}
	return args
}
