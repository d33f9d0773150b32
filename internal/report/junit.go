package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/allcheck/allcheck/internal/verdict"
)

// junitCounts are the attributes that the file and its one suite share.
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

// junitCase has passed unless one of its notes is set.
type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    string     `xml:"time,attr"`
	Skipped *junitNote `xml:"skipped"`
	Error   *junitNote `xml:"error"`
	Failure *junitNote `xml:"failure"`
	Output  string     `xml:"system-out,omitempty"`
}

// junitNote says why a case did not pass: in one line, and in full.
type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

const (
	junitSuiteName = "allcheck"
	// mockClass is the class of the cases of "allcheck mock". That of a spec is the suite's name, its backend and its area.
	mockClass = junitSuiteName + ".mock"
)

// junit returns the content of junit.xml. It relies on encoding/xml to replace the characters that XML cannot hold.
func (r *Report) junit() ([]byte, error) {
	suite := junitSuite{Properties: r.junitProperties(), Cases: r.junitCases()}
	suite.Name = junitSuiteName
	suite.Tests = len(suite.Cases)
	suite.Time = junitTime(r.duration().Seconds())
	if !r.Started.IsZero() {
		suite.Timestamp = r.Started.UTC().Format("2006-01-02T15:04:05")
	}
	for _, testCase := range suite.Cases {
		switch {
		case testCase.Failure != nil:
			suite.Failures++
		case testCase.Error != nil:
			suite.Errors++
		case testCase.Skipped != nil:
			suite.Skipped++
		}
	}
	data, err := xml.MarshalIndent(junitFile{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}

func (r *Report) junitProperties() []junitProperty {
	var properties []junitProperty
	add := func(name string, value any) {
		properties = append(properties, junitProperty{Name: name, Value: fmt.Sprint(value)})
	}
	add("verdict", r.Verdict)
	add("hardware", r.Hardware)
	add("seed", r.Seed)
	for _, suspect := range r.Suspects {
		add("suspect", suspect)
	}
	if r.Ledger != nil {
		for _, entry := range r.Ledger.Entries {
			add("asked for", entry)
		}
	}
	for _, description := range r.knownDefects() {
		add("known defect", description)
	}
	for _, line := range r.logLines() {
		add("library log", line)
	}
	return properties
}

// junitCases returns a case for each spec, for each mistake of a program, and for the program itself.
func (r *Report) junitCases() []junitCase {
	var cases []junitCase
	for _, spec := range slices.Concat(r.Specs, r.unendedFailures()) {
		cases = append(cases, spec.junitCase())
	}
	cases = append(cases, r.misuseCases()...)
	if r.Program != nil {
		cases = append(cases, r.programCase())
	}
	// A CI system sees only the cases, and must not show green for a run that was cut short or checked nothing.
	looksGreen := !slices.ContainsFunc(cases, junitCase.isRed)
	if r.Verdict == Partial || r.Verdict != Pass && looksGreen {
		cases = append(cases, r.wholeRunCase())
	}
	return cases
}

func (c junitCase) isRed() bool { return c.Failure != nil || c.Error != nil }

// misuseCases numbers the repeats of a name, since a CI system may show only one case of each name.
func (r *Report) misuseCases() []junitCase {
	var cases []junitCase
	uses := map[string]int{}
	for _, misuse := range r.Misuse {
		name := misuse.caseName()
		uses[name]++
		if uses[name] > 1 {
			name += fmt.Sprintf(" (%d)", uses[name])
		}
		cases = append(cases, junitCase{Name: name, Class: mockClass, Time: junitTime(0), Failure: noteOf(misuse.Message)})
	}
	return cases
}

func (m Misuse) caseName() string {
	if m.Title != "" {
		return m.Title
	}
	headline := strings.TrimSuffix(firstLine(m.Message), ":")
	return joinNonEmpty(": ", m.Kind, headline)
}

func (r *Report) programCase() junitCase {
	testCase := junitCase{
		Name:  "the program: " + strings.Join(r.Program.Command, " "),
		Class: mockClass,
		Time:  junitTime(r.duration().Seconds()),

		Output: strings.Join(r.Warnings, "\n"),
	}
	if r.Program.ExitStatus != 0 {
		testCase.Failure = noteOf(fmt.Sprintf("the program's exit status was %d, want 0", r.Program.ExitStatus))
	} else if len(r.Misuse) > 0 {
		testCase.Failure = noteOf("the program misused the library: each mistake has a case of its own")
	}
	return testCase
}

// wholeRunCase is for what is wrong with the run and with none of its other cases.
func (r *Report) wholeRunCase() junitCase {
	var name string
	switch {
	case r.Verdict == Partial:
		name = "the run was cut short"
	case r.Verdict == Fail:
		name = "the run failed outside its specs"
	case r.ExitStatus == verdict.BadUsage:
		name = "the command line or the settings were refused"
	default:
		name = "the run could not be made, or checked too little"
	}
	reason := cmp.Or(r.Reason, "the verdict is "+string(r.Verdict))
	return junitCase{Name: name, Class: junitSuiteName, Time: junitTime(0), Error: noteOf(reason)}
}

func (s Spec) junitCase() junitCase {
	testCase := junitCase{
		Name:   s.Text,
		Class:  joinNonEmpty(".", junitSuiteName, s.Backend, s.Area),
		Time:   junitTime(s.Seconds),
		Output: s.Output,
	}
	for _, remark := range s.Remarks {
		testCase.Output = joinNonEmpty("\n", testCase.Output, fmt.Sprintf("%s: %s", remark.Kind, remark.Text))
	}
	failure := cmp.Or(s.Message, string(s.Outcome))
	if s.Replay != "" {
		failure += "\nreplay: " + s.Replay
	}
	switch {
	case s.Outcome == verdict.Unavailable:
		testCase.Error = noteOf(failure)
	case s.Failed():
		testCase.Failure = noteOf(failure)
	case s.Outcome != verdict.Passed:
		testCase.Skipped = &junitNote{Message: joinNonEmpty(": ", string(s.Outcome), s.Message)}
	}
	return testCase
}

func noteOf(text string) *junitNote { return &junitNote{Message: firstLine(text), Text: text} }

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }
