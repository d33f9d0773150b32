// Package alarm lets code that has found a failure say so at once, through its context, though it will return that only later.
//
// A sweep goes on after a wrong result, to agree with the other ranks and to shrink it, and a program on the mock may go on
// after a mistake. Should the run be stopped or killed meanwhile, the ledger has the failure all the same.
package alarm

import "context"

type (
	listenerKey struct{}
	armedKey    struct{}
)

// NewContext returns a context whose alarms go to listen, once it is [Armed].
func NewContext(ctx context.Context, listen func(failure error)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

// Armed returns a context in which alarms are heard. An alarm cannot be taken back, so this is for a caller that expects no failure.
func Armed(ctx context.Context) context.Context { return context.WithValue(ctx, armedKey{}, true) }

// Raise tells the listener of a failure, if the context has one and is armed.
func Raise(ctx context.Context, failure error) {
	listen, hasListener := ctx.Value(listenerKey{}).(func(error))
	if hasListener && ctx.Value(armedKey{}) != nil {
		listen(failure)
	}
}
