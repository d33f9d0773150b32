// Package model is the mock itself: the GPUs, memory, streams and communicators of one mock machine. It sees every rank's
// calls, so it can name a mistake where a real library would hang or give wrong data.
//
// It is a state machine with one entry, [Model.Step]. A step takes the time and an [Input], and returns replies to send,
// [Work] to run and when to be woken. The model has no socket, clock, goroutine or lock, and a step touches no device memory,
// so the same inputs always give the same outputs. Package server supplies the rest.
//
// # The parts
//
// A client is a process, or a goroutine that stands for one. It has a connection for each request that it has under way,
// and a device context for each GPU that it uses. It names its buffers, streams, events and communicators by handles.
//
// A stream is a queue of operations. An operation holds the calls of one group on one GPU, and starts when those before it
// are done. A match joins the ranks' calls for one collective or transfer. When all of them have started, the match becomes
// work, and when that is done so are its calls. A wait is a request that is answered when an operation is done.
//
// # Work
//
// Arithmetic, copies, and the getting and returning of memory are work, which the caller runs between steps while the model
// serves other clients. One rule keeps that safe: a client's work runs one piece at a time, and while it has any, its requests
// and its exit are put off. To a client, work thus takes no time, and no free, abort or read needs to know of it.
//
// # Adding a request
//
// Declare it in package wire, and give it a case in the requests file of its subject.
// A handler finds its objects with [find], and refuses a
// mistake with [client.misuse]. It returns its reply, or else puts that off with [connection.await] or [Model.addWork].
package model
