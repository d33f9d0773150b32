package driver

import (
	"github.com/allcheck/allcheck/harness/internal/protocol"
	"github.com/allcheck/allcheck/internal/console"
	"github.com/allcheck/allcheck/internal/live"
	"github.com/allcheck/allcheck/internal/rdma"
	"github.com/allcheck/allcheck/internal/report"
	"github.com/allcheck/allcheck/internal/verdict"
)

// liveRun returns what the driver offers the specs that judge in it.
func (d *driver) liveRun() live.Run {
	return live.Run{
		Output:      d.options.Live,
		Baseline:    d.baseline,
		Found:       d.recordUnlessKnown,
		Accuse:      d.accuseUnlessKnown,
		Describe:    d.recorder.describe,
		Progress:    d.display.showPartDone,
		TimeLeft:    d.timeLeft,
		Remark:      markRemark,
		Unsupported: skipAsUnsupported,
		FirstPorts:  d.firstPorts,
		Culprits:    d.culpritsIn,
	}
}

func (d *driver) accuseUnlessKnown(suspects []report.Suspect) {
	if !d.isKnownToFail() {
		d.recorder.accuse(suspects)
	}
}

func markRemark(kind verdict.RemarkKind, text string) {
	addMark(mark{Remarks: []verdict.Remark{{Kind: kind, Text: console.Clean(text)}}})
}

func skipAsUnsupported(lack string) {
	skipAs(verdict.Unsupported, protocol.Skip{Kind: protocol.Unsupported, Reason: console.Clean(lack)}.String())
}

func (d *driver) firstPorts() map[string]rdma.Reading {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pool.FirstPorts()
}
