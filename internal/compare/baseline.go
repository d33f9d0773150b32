package compare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/allcheck/allcheck/internal/partition"
	"github.com/allcheck/allcheck/internal/perf"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// CheckBaselinePath returns an error unless a baseline may be written there, for a comparison of those reports.
// Only an empty file or an earlier baseline may be replaced, and never one of the reports, by whatever name.
func CheckBaselinePath(ctx context.Context, path string, reports []string) error {
	target, err := os.Stat(filepath.Clean(path)) // as it will be written
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !target.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file: name one, such as baseline.json", path)
	}
	for _, input := range reports {
		if info, err := os.Stat(report.FileOf(input)); err == nil && os.SameFile(info, target) {
			return fmt.Errorf("the baseline would replace %s, which is one of the reports: choose another name", input)
		}
	}
	if target.Size() == 0 {
		return nil
	}
	if there, err := report.ReadContext(ctx, path); err != nil || !there.IsBaseline() {
		return fmt.Errorf("%s is there already, and is not a baseline: remove it, or choose another name", path)
	}
	return nil
}

// WriteBaseline writes, for the baseline setting, the median of each figure over the reports that passed and were not slow.
// The path must have passed [CheckBaselinePath]. If no report is fit, or the file cannot be written, that becomes a finding.
func (c *Comparison) WriteBaseline(path, toolVersion string) {
	defer c.conclude()
	used, leftOut := c.chooseForBaseline()
	c.Baseline = &Baseline{Used: []string{}}
	for reason, paths := range leftOut.all() {
		c.Baseline.LeftOut = append(c.Baseline.LeftOut, LeftOut{Reason: reason, Reports: *paths})
	}
	if len(used) == 0 {
		c.causes.at(notChecked("no baseline was written, since every report was left out"))
		return
	}
	baseline := baselineOf(used)
	baseline.ToolVersion = toolVersion
	if err := report.WriteFile(path, baseline); err != nil {
		c.causes.at(cause{status: verdict.NoRun, reason: "no baseline was written: " + err.Error()})
		return
	}
	c.Baseline.Path = path
	c.Baseline.Figures = len(baseline.Figures) + len(baseline.Pairs)
	for _, r := range used {
		c.Baseline.Used = append(c.Baseline.Used, r.Path)
	}
}

// chooseForBaseline returns the runs to use, and the paths of the others by the reason for leaving them out.
// All that it uses are of one kind of machine, since the baseline setting holds any machine to a baseline's figures.
func (c *Comparison) chooseForBaseline() (used []*run, leftOut folding[string, []string]) {
	leaveOut := func(r *run, reason string) { *leftOut.at(reason) = append(*leftOut.at(reason), r.Path) }
	var fit []*run
	for _, m := range c.machines {
		for _, r := range m {
			switch {
			case r.isBaseline:
			case r.status != verdict.Pass:
				leaveOut(r, "did not pass")
			case r.isSlow:
				leaveOut(r, "slower than the fleet or an earlier report")
			case !slices.ContainsFunc(r.figures, figure.isForBaseline):
				leaveOut(r, "no bandwidths")
			case r != m.last() && !isSameSetUp(r, m.last()):
				leaveOut(r, "from before a change of versions, settings or hardware")
			default:
				fit = append(fit, r)
			}
		}
	}
	if len(fit) == 0 {
		return nil, leftOut
	}
	used = slices.MaxFunc(partition.By(fit, func(r *run) string { return r.kind }), func(a, b []*run) int { return len(a) - len(b) })
	for _, r := range fit {
		if r.kind != used[0].kind {
			leaveOut(r, "another kind of machine than "+used[0].kind)
		}
	}
	return used, leftOut
}

// isSameSetUp reports whether two runs differ in no version, setting or model.
func isSameSetUp(a, b *run) bool {
	changes := slices.Concat(changesOf(a.facts, b.facts), changesOf(usualHost(a), usualHost(b)))
	return !slices.ContainsFunc(changes, func(c change) bool { return slices.Contains(versionKinds, c.kind) })
}

// isForBaseline is true of the figures that the baseline setting reads.
func (f figure) isForBaseline() bool {
	from := f.key.Value().series.Value().source
	return from == fromFigures || from == fromPairs
}

func baselineOf(runs []*run) *report.Report {
	const format = "this is no run, but a baseline: the median of each bandwidth in %s of %s"
	baseline := &report.Report{
		Verdict:  report.Pass,
		Hardware: slices.ContainsFunc(runs, func(r *run) bool { return r.Hardware }),
		Warnings: []string{fmt.Sprintf(format, count(len(runs), "report"), runs[0].kind)},
	}
	for _, f := range medianFigures(runs, 1) {
		key := f.key.Value()
		s := key.series.Value()
		isMock := s.platform == onMock
		switch s.source {
		case fromFigures:
			baseline.Figures = append(baseline.Figures, perf.WithBandwidth(report.Figure{
				Backend: s.backend, Ranks: s.ranks, Call: s.call, DType: s.dtype, Op: s.op, Root: s.root,
				InPlace: key.inPlace, Bytes: key.bytes, Count: key.count, Mock: isMock,
			}, f.gbps))
		case fromPairs:
			baseline.Pairs = append(baseline.Pairs, report.Pair{
				Backend: s.backend, Ranks: s.ranks, What: s.call, From: key.from, To: key.to, GBps: f.gbps, Mock: isMock,
			})
		}
	}
	return baseline
}
