package report

import (
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/allcheck/allcheck/internal/test/golden"
	"github.com/allcheck/allcheck/internal/test/testenv"
	"github.com/allcheck/allcheck/internal/verdict"
)

// everywhere returns a report with the text in every place that holds a user's or a rank's text.
func everywhere(text string) *Report {
	r := &Report{
		Verdict: Fail, Reason: text, ToolVersion: text, Settings: map[string]string{text: text}, Warnings: []string{text},
		Suspects: []Suspect{{Kind: BadLink, Host: text, GPU: text, Peer: &Peer{Rank: 1, Host: text, GPU: text}, Evidence: []string{text}}},
		Figures:  []Figure{{Backend: text, Call: text, DType: text, Op: text, Bytes: 8, BusBW: 1}},
		Pairs:    []Pair{{Backend: text, What: text, To: 1, FromHost: text, ToHost: text, GBps: 1}, {What: "tiles", FromHost: text}},
		Program:  &Program{Command: []string{text}, Timeline: text}, Misuse: []Misuse{{Kind: text, Message: text}},
	}
	r.Inventory.Hosts = []Host{{
		Name: text, Driver: text, GPUs: []GPU{{UUID: text, Model: text}}, Libraries: []Library{{Backend: text, Path: text, Version: text}},
		Variables: map[string]string{text: text},
	}}
	r.Add(Spec{Text: text, Backend: text, Area: text, Outcome: verdict.Failed, Message: text, Replay: text, Output: text, Remarks: []Remark{{Text: text}}})
	return r
}

func names(t *testing.T, dir string) []string {
	entries, err := os.ReadDir(dir)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var all []string
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func TestNoTokenGetsIntoAnyFile(t *testing.T) {
	const token = "s3cret<&>\"token"
	// One copy lies where a long text is cut.
	r := everywhere("before " + token + " after")
	r.Specs[0].Output = strings.Repeat("x", maxText/2-64-len("s3cret")) + token + strings.Repeat("x", 2*maxText)
	for _, isSet := range []bool{false, true} {
		t.Setenv(tokenVariable, "")
		if isSet {
			t.Setenv(tokenVariable, token+"\n")
		}
		dir := written(t, r)
		for _, name := range []string{jsonName, junitName, htmlName} {
			if strings.Contains(content(t, dir, name), "s3cret") == isSet {
				t.Errorf("%s is wrong with the token set: %v", name, isSet)
			}
		}
	}
	NewWithT(t).Expect(r.Reason).To(ContainSubstring(token), "the caller's report is left alone")
}

func TestAPoorTokenDoesNotSpoilTheVerdict(t *testing.T) {
	t.Setenv(tokenVariable, "pass")
	NewWithT(t).Expect(Read(written(t, &Report{Verdict: Pass}))).To(HaveField("Verdict", Pass))
}

func TestTheFixedFieldsAreAlwaysThere(t *testing.T) {
	g, dir := NewWithT(t), written(t, &Report{Verdict: Error})
	for _, field := range []string{`"version": 1`, `"verdict": "error"`, `"hardware": false`, `"suspects": []`, `"specs": []`} {
		g.Expect(content(t, dir, jsonName)).To(ContainSubstring(field))
	}
	g.Expect(names(t, dir)).To(ConsistOf(jsonName, junitName, htmlName))
}

func TestAFloodOfOutputKeepsItsEnds(t *testing.T) {
	g := NewWithT(t)
	r, err := Read(written(t, &Report{Verdict: Fail, Specs: []Spec{{Output: "first" + strings.Repeat("é", 1<<20) + "last"}}}))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(r.Specs[0].Output)).To(BeNumerically("<=", maxText))
	g.Expect(r.Specs[0].Output).To(And(HavePrefix("first"), HaveSuffix("last"), ContainSubstring("bytes left out")))
}

func TestAMarkSurvivesNumbersThatAreNotFinite(t *testing.T) {
	g := NewWithT(t)
	mark := Mark{TooSlow: true, Figures: []Figure{{Mean: 3, BusBW: math.Inf(1)}}, Pairs: []Pair{{To: 2, GBps: math.NaN()}}}
	back, err := DecodeMark(mark.Encode())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(back).To(Equal(Mark{TooSlow: true, Figures: []Figure{{Mean: 3}}, Pairs: []Pair{{To: 2}}}))
	g.Expect(DecodeMark("other")).Error().To(HaveOccurred())
	r := &Report{Verdict: Pass}
	r.Add(Spec{}, mark)
	g.Expect(Read(written(t, r))).To(HaveField("Figures", back.Figures))
}

func TestASuspectIsListedOnce(t *testing.T) {
	var r Report
	r.Accuse(Suspect{Kind: BadRank, Rank: 2, Host: "a1", Evidence: []string{"x"}})
	r.Accuse(Suspect{Kind: BadLink, Rank: 2, Host: "a1", Peer: &Peer{Rank: 3, Host: "a2"}})
	r.Accuse(Suspect{Kind: BadRank, Rank: 2, Host: "a1", Evidence: []string{"x", "y"}})
	g := NewWithT(t)
	g.Expect(r.Suspects).To(HaveLen(2))
	g.Expect(r.Suspects[0].Evidence).To(Equal([]string{"x", "y"}))
	g.Expect(Exclude(r.Suspects)).To(Equal("'a[1-2]'"))
}

func TestJUnitIsWellFormedWithAnyBytes(t *testing.T) {
	t.Parallel()
	text := "]]><a>&\ufffe\uffff"
	for b := range 256 {
		text += string([]byte{byte(b)})
	}
	const parse = "import sys, xml.etree.ElementTree as t; print(t.parse(sys.argv[1]).find('.//failure').text[:7])"
	result := testenv.Run(t, nil, testenv.Python(t, "xml"), "-c", parse, filepath.Join(written(t, everywhere(text)), junitName))
	NewWithT(t).Expect(result).To(Equal(testenv.Result{Output: "]]><a>&\n"}))
}

func TestJUnitIsGreenOnlyForAPass(t *testing.T) {
	spec := func(outcome verdict.Outcome) []Spec { return []Spec{{Outcome: verdict.Passed}, {Outcome: outcome}} }
	for name, c := range map[string]struct {
		report Report
		want   [4]int // tests, failures, errors, skipped
	}{
		"a pass":          {Report{Verdict: Pass, Specs: spec(verdict.Unsupported)}, [4]int{2, 0, 0, 1}},
		"a failure":       {Report{Verdict: Fail, Specs: spec(verdict.Failed)}, [4]int{2, 1, 0, 0}},
		"no start":        {Report{Verdict: Error, Specs: spec(verdict.Unavailable)}, [4]int{2, 0, 1, 0}},
		"nothing checked": {Report{Verdict: Error}, [4]int{1, 0, 1, 0}},
		"cut short":       {Report{Verdict: Partial, Specs: spec(verdict.NotRun)}, [4]int{3, 0, 1, 1}},
		"a good program":  {Report{Verdict: Pass, Program: &Program{}}, [4]int{1, 0, 0, 0}},
		"a misuse":        {Report{Verdict: Fail, Program: &Program{}, Misuse: []Misuse{{Kind: "leak"}}}, [4]int{2, 2, 0, 0}},
	} {
		g := NewWithT(t)
		var file junitFile
		g.Expect(xml.Unmarshal([]byte(content(t, written(t, &c.report), junitName)), &file)).To(Succeed())
		g.Expect([4]int{file.Tests, file.Failures, file.Errors, file.Suite.Skipped}).To(Equal(c.want), name)
	}
}

func TestJUnitAsACISystemGetsIt(t *testing.T) {
	leak := Misuse{Kind: "leak", Message: "rank 1 exited with these never released:\n  1 x stream, created at train.c:12"}
	for name, r := range map[string]*Report{
		"junit-specs": {Verdict: Partial, Reason: "interrupted", Seed: 3, Specs: []Spec{
			{Text: "broadcast is right", Backend: "nccl", Area: "collectives", Outcome: verdict.Passed, Seconds: 0.25},
			{
				Text: "all-reduce is right", Backend: "nccl", Area: "collectives", Outcome: verdict.Failed,
				Message: "wrong on 1 rank\n  rank 2: never written", Replay: "allcheck run --seed 3",
				Output: "[rank 2] a line", Remarks: []Remark{{Kind: verdict.Finding, Text: "bits differ between ranks"}},
			},
			{Text: "avg is right", Backend: "nccl", Outcome: verdict.KnownDefect, Message: "an fp8 avg on one rank is refused"},
			{Text: "gather is right", Backend: "gloo", Outcome: verdict.Unavailable, Message: "PyTorch is not installed"},
			{Text: "scatter is right", Backend: "gloo", Outcome: verdict.NotRun},
		}},
		"junit-program": {Verdict: Fail, Program: &Program{Command: []string{"./train", "--steps", "3"}, ExitStatus: 2}, Misuse: []Misuse{
			{Kind: "mismatch", Title: "counts differ in all-reduce at train.c:88", Message: "ranks disagree at call 3: the count differs"},
			leak,
			leak,
		}},
	} {
		golden.Failure(t, name, strings.TrimSpace(content(t, written(t, r), junitName)))
	}
}

func TestARunThatNoCaseExplainsIsNamedForWhatHappened(t *testing.T) {
	var caseNames []string
	for _, r := range []Report{
		{Verdict: Partial, ExitStatus: verdict.NoRun},
		{Verdict: Fail, ExitStatus: verdict.Fail},
		{Verdict: Error, ExitStatus: verdict.BadUsage},
		{Verdict: Error, ExitStatus: verdict.NoRun},
	} {
		for _, testCase := range r.junitCases() {
			caseNames = append(caseNames, testCase.Name)
		}
	}
	golden.Failure(t, "junit-whole-run", strings.Join(caseNames, "\n"))
}

func TestCheckFolder(t *testing.T) {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "new", "folder")
	g.Expect(CheckFolder(dir)).To(Succeed())
	g.Expect(names(t, dir)).To(BeEmpty())
	g.Expect(os.Mkdir(filepath.Join(dir, junitName), 0o700)).To(Succeed())
	inTheWay := CheckFolder(dir)
	file := filepath.Join(dir, "file")
	g.Expect(os.WriteFile(file, nil, 0o600)).To(Succeed())
	notAFolder := CheckFolder(file)
	golden.Failure(t, "folder-unusable", strings.ReplaceAll(fmt.Sprintf("%v\n%v", inTheWay, notAFolder), dir, "out"))
	if os.Geteuid() != 0 {
		locked := filepath.Join(dir, "locked")
		g.Expect(os.Mkdir(locked, 0o500)).To(Succeed())
		g.Expect(CheckFolder(locked)).To(MatchError(os.ErrPermission))
	}
}
