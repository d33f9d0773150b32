package model

// captures is what a client is capturing into graphs, or launching from one.
type captures struct {
	// graphOf is set while a graph is being launched. It gives [call.graph] for a call on a communicator.
	graphOf func(*call) int
	host    hostThread
}

// handleCapture sees each request first, and takes those that a capture records or forbids.
func (conn *connection) handleCapture(r *request) Reply {
	if conn.isInHostCall() {
		return conn.handleInHostCall(r)
	}
	return unhandled
}
