package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/allcheck/allcheck/internal/verdict"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Skipped    int             `xml:"skipped,attr"`
	Timestamp  string          `xml:"timestamp,attr,omitempty"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    string     `xml:"time,attr"`
	Skipped *junitNote `xml:"skipped"`
	Error   *junitNote `xml:"error"`
	Failure *junitNote `xml:"failure"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junit relies on encoding/xml to replace the characters that XML cannot hold.
func (r *Report) junit() ([]byte, error) {
	suite := junitSuite{Cases: r.junitCases(), Properties: []junitProperty{
		{"verdict", string(r.Verdict)}, {"hardware", fmt.Sprint(r.Hardware)}, {"seed", fmt.Sprint(r.Seed)},
	}}
	suite.Name, suite.Tests, suite.Time = "allcheck", len(suite.Cases), seconds(r.duration().Seconds())
	if !r.Started.IsZero() {
		suite.Timestamp = r.Started.UTC().Format("2006-01-02T15:04:05")
	}
	for _, suspect := range r.Suspects {
		suite.Properties = append(suite.Properties, junitProperty{"suspect", suspect.String()})
	}
	for _, description := range r.knownDefects() {
		suite.Properties = append(suite.Properties, junitProperty{"known defect", description})
	}
	for _, line := range r.logLines() {
		suite.Properties = append(suite.Properties, junitProperty{"library log", line})
	}
	for _, c := range suite.Cases {
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}
	data, err := xml.MarshalIndent(junitFile{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}

func (r *Report) junitCases() []junitCase {
	var cases []junitCase
	red := false
	for _, spec := range r.Specs {
		cases, red = append(cases, spec.junitCase()), red || spec.Failed()
	}
	for i, misuse := range r.Misuse {
		name := fmt.Sprintf("misuse %d: %s", i+1, misuse.Kind)
		cases, red = append(cases, junitCase{Name: name, Class: "allcheck.mock", Time: seconds(0), Failure: note(misuse.Message)}), true
	}
	if p := r.Program; p != nil {
		c := junitCase{Name: strings.Join(p.Command, " "), Class: "allcheck.mock", Time: seconds(r.duration().Seconds())}
		if p.ExitStatus != 0 {
			c.Failure, red = note(fmt.Sprintf("the program's exit status was %d", p.ExitStatus)), true
		} else if len(r.Misuse) > 0 {
			c.Failure = note("the program misused the library")
		}
		cases = append(cases, c)
	}
	// A CI system sees only the cases, and must not show green for a run that was cut short or checked nothing.
	if r.Verdict != Pass && (!red || r.Verdict == Partial) {
		reason := cmp.Or(r.Reason, "the verdict is "+string(r.Verdict))
		cases = append(cases, junitCase{Name: "the run as a whole", Class: "allcheck", Time: seconds(0), Error: note(reason)})
	}
	return cases
}

func (s Spec) junitCase() junitCase {
	c := junitCase{Name: s.Text, Class: "allcheck", Time: seconds(s.Seconds), Output: s.Output}
	for _, part := range []string{s.Backend, s.Area} {
		if part != "" {
			c.Class += "." + part
		}
	}
	for _, remark := range s.Remarks {
		c.Output = strings.TrimPrefix(fmt.Sprintf("%s\n%s: %s", c.Output, remark.Kind, remark.Text), "\n")
	}
	text := cmp.Or(s.Message, string(s.Outcome))
	if s.Replay != "" && !strings.Contains(text, s.Replay) {
		text += "\nreplay: " + s.Replay
	}
	switch {
	case s.Outcome == verdict.Unavailable:
		c.Error = note(text)
	case s.Failed():
		c.Failure = note(text)
	case s.Outcome != verdict.Passed:
		c.Skipped = &junitNote{Message: strings.TrimSuffix(string(s.Outcome)+": "+s.Message, ": ")}
	}
	return c
}

func note(text string) *junitNote {
	headline, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return &junitNote{Message: headline, Text: text}
}

func seconds(s float64) string { return fmt.Sprintf("%.3f", s) }
