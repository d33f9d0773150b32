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

	"github.com/allcheck/allcheck/mock/internal/schedule"
)

// timeline is what a program's threads and streams did, and what the mock found.
type timeline struct {
	// spans are in the order of their starts. dropped counts earlier ones that the hub has not kept.
	spans    []schedule.Span
	dropped  int
	findings []error
	// expand turns the sites within a text into source lines.
	expand func(string) string
}

// traceEvent is an event of the Trace Event Format, which Perfetto opens. Times are in microseconds.
type traceEvent struct {
	Name     string            `json:"name"`
	Phase    string            `json:"ph"`
	Time     float64           `json:"ts"`
	Duration float64           `json:"dur"`
	Process  int               `json:"pid"`
	Track    int               `json:"tid"`
	Scope    string            `json:"s,omitempty"`
	Args     map[string]string `json:"args,omitempty"`
}

// The format's codes.
const (
	phaseMetadata = "M"
	phaseSpan     = "X"
	phaseInstant  = "i"
	scopeGlobal   = "g"
)

// writeTimeline writes timeline.json in the folder, which it makes if need be.
func writeTimeline(dir string, t timeline) error {
	if err := t.save(dir); err != nil {
		return fmt.Errorf("cannot write the timeline: %w", err)
	}
	return nil
}

func (t timeline) save(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "timeline.json"))
	if err != nil {
		return err
	}
	encodeErr := t.encode(file)
	return errors.Join(encodeErr, file.Close())
}

// encode writes the names of the tracks, then the spans, and then the findings, which it puts at the end of the last span.
// It writes the events one at a time, since there may be hundreds of thousands.
func (t timeline) encode(file io.Writer) error {
	out := bufio.NewWriter(file) // its Flush has any error of the writes
	_, _ = out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[`)
	separator := "\n"
	write := func(event traceEvent) {
		text, _ := json.Marshal(event) // its numbers are finite
		_, _ = out.WriteString(separator)
		_, _ = out.Write(text)
		separator = ",\n"
	}
	for _, event := range t.headings() {
		write(event)
	}
	end := 0.0
	for _, span := range t.spans {
		event := t.spanEvent(span)
		write(event)
		end = max(end, event.Time+event.Duration)
	}
	for _, finding := range t.findings {
		write(findingEvent(finding, end))
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}

// headings names each process and track, and tells of the spans that were dropped.
func (t timeline) headings() []traceEvent {
	events := []traceEvent{{Name: "process_name", Phase: phaseMetadata, Args: map[string]string{"name": "allcheck mock"}}}
	if t.dropped > 0 {
		events = append(events, traceEvent{Name: fmt.Sprintf("%d earlier spans were left out", t.dropped), Phase: phaseInstant, Scope: scopeGlobal})
	}
	type trackID struct{ process, track int }
	isNamed := map[trackID]bool{}
	name := func(what string, id trackID, text string) {
		if isNamed[id] {
			return
		}
		isNamed[id] = true
		args := map[string]string{"name": t.expand(text)}
		events = append(events, traceEvent{Name: what, Phase: phaseMetadata, Process: id.process, Track: id.track, Args: args})
	}
	for _, span := range t.spans {
		name("process_name", trackID{process: span.Process.ID}, span.Process.Name)
		name("thread_name", trackID{process: span.Process.ID, track: span.Track.ID}, span.Track.Name)
	}
	return events
}

func (t timeline) spanEvent(span schedule.Span) traceEvent {
	args := map[string]string{}
	if span.Site != "" {
		args["at"] = t.expand(span.Site)
	}
	if span.Match != "" {
		args["match"] = span.Match
	}
	if span.Err != nil {
		args["error"] = t.expand(span.Err.Error())
	}
	return traceEvent{
		Name:     span.Name,
		Phase:    phaseSpan,
		Time:     microseconds(span.Start.Sub(t.spans[0].Start)),
		Duration: microseconds(span.End.Sub(span.Start)),
		Process:  span.Process.ID,
		Track:    span.Track.ID,
		Args:     args,
	}
}

func findingEvent(finding error, at float64) traceEvent {
	headline, _, _ := strings.Cut(finding.Error(), "\n")
	return traceEvent{Name: headline, Phase: phaseInstant, Scope: scopeGlobal, Time: at, Args: map[string]string{"finding": finding.Error()}}
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
