package model

import "github.com/allcheck/allcheck/mock/internal/wire"

// handleFindings serves the requests about what a program has done wrong.
func (conn *connection) handleFindings(r *request) Reply {
	c, site := conn.client, r.Site
	switch request := r.Request.(type) {
	case wire.ReportMisuse:
		return replyWith(c.reportMisuse(request, site))
	case wire.ReportUnsupported:
		return replyWith(c.reportUnsupported(request, site))
	default:
		return unhandled
	}
}
