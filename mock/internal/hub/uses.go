package hub

import "slices"

// use is a call's access to part of an allocation.
type use struct {
	span
	call *call
}

type span struct {
	start, end int
	writes     bool
}

func (s span) conflicts(other span) bool {
	return (s.writes || other.writes) && max(s.start, other.start) < min(s.end, other.end)
}

func (u *use) String() string {
	if u.writes {
		return u.call.String() + " writes"
	}
	return u.call.String() + " reads"
}

// lane is one stream's uses of an allocation, in the order of issue. Whatever runs after the last runs after them all.
type lane struct {
	stream *stream
	uses   []use
}

// conflict returns an unfinished call that an access would race with. Calls that the stream, if any, runs after are safe.
func (a *allocation) conflict(access span, after *stream) *use {
	isSafe := func(c *call) bool { return c.position <= c.stream.synced || after != nil && after.follows(c) }
	a.lanes = slices.DeleteFunc(a.lanes, func(l lane) bool { return l.stream != after && l.last().position <= l.stream.synced })
	for _, l := range a.lanes {
		if isSafe(l.last()) {
			continue
		}
		for i, u := range l.uses {
			if u.conflicts(access) && !u.call.failed && !isSafe(u.call) {
				return &l.uses[i]
			}
		}
	}
	return nil
}

func (l lane) last() *call { return l.uses[len(l.uses)-1].call }

func (a *allocation) note(u use) {
	i := slices.IndexFunc(a.lanes, func(l lane) bool { return l.stream == u.call.stream })
	if i < 0 {
		i, a.lanes = len(a.lanes), append(a.lanes, lane{stream: u.call.stream})
	}
	l := &a.lanes[i]
	if len(l.uses) == cap(l.uses) {
		l.compact()
	}
	l.uses = append(l.uses, u)
}

// compact keeps the latest of each access, so that a loop which never syncs stays small. It leaves room for as many again.
func (l *lane) compact() {
	l.uses = slices.DeleteFunc(l.uses, func(u use) bool { return u.call.settled() })
	latest := map[span]*call{}
	for _, u := range l.uses {
		latest[u.span] = u.call
	}
	l.uses = slices.DeleteFunc(l.uses, func(u use) bool { return latest[u.span] != u.call })
	l.uses = slices.Grow(l.uses, len(l.uses))
}
