package model

import (
	"github.com/allcheck/allcheck/harness/ccl"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// handleFindings serves the requests about a program's tests, and what it has done wrong.
func (conn *connection) handleFindings(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.ReportMisuse:
		return replyWith(c.reportMisuse(request, site))
	case wire.ReportWarning:
		c.model.remark(c.reportMisuse(wire.ReportMisuse{GPU: ccl.Host, Problem: request.Problem}, site))
		return Reply{}
	case wire.ReportUnsupported:
		return replyWith(c.reportUnsupported(request, site))
	case wire.Introduce:
		c.introduce(request)
		return Reply{}
	case wire.EnterTest:
		conn.enterTest(request)
		return Reply{}
	case wire.NoteQuery:
		c.model.noteQuery(request.Function)
		return Reply{}
	case wire.ExpectMisuse:
		return handleReply(c.expectMisuse(request, site), nil)
	case wire.EndExpectation:
		return conn.endExpectation(request, site)
	case wire.BeginTest:
		c.beginTest()
		return Reply{}
	case wire.FindProcess:
		return resultReply(wire.Result{Number: int64(c.findProcess(request.Index))})
	case wire.TakeFinding:
		return c.takeFinding(request)
	case wire.GiveUpTest:
		c.giveUpTest(request)
		return Reply{}
	case wire.JudgeLeaks:
		return resultReply(wire.Result{Number: int64(c.judgeLeaks(request))})
	default:
		return unhandled
	}
}
