package model

import (
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/trace"
)

// maxReleaseNotes bounds how many released handles a client remembers.
const maxReleaseNotes = 4096

// object is what a handle names.
type object interface {
	// resource describes the object as a leak. It is the zero Resource for one that the program need not release.
	resource() trace.Resource
	// context returns the context of the client's that the object belongs to, or nil.
	context(*client) *deviceContext
}

// releaseNote is what became of a handle.
type releaseNote struct {
	// how is as in "freed".
	how, site string
	context   *deviceContext
}

// add gives the object a handle.
func (c *client) add(o object) uint64 {
	handle := c.model.newHandle()
	c.objects[handle] = o
	if test := c.tests.current; test != "" {
		c.tests.ofObject[handle] = test
	}
	if !c.model.findings.isUsed {
		c.model.findings.isUsed = o.resource().What != ""
	}
	return handle
}

// release ends the handle. Any later use of it is told how, and where.
func (c *client) release(handle uint64, how, site string) {
	o, ok := c.objects[handle]
	if !ok {
		return // another thread has released it during this one's wait
	}
	if len(c.released) == maxReleaseNotes {
		clear(c.released)
	}
	c.released[handle] = releaseNote{how: how, site: site, context: o.context(c)}
	c.forget(handle)
}

// forget ends the handle, and keeps no note of it.
func (c *client) forget(handle uint64) {
	delete(c.objects, handle)
	delete(c.tests.ofObject, handle)
}

// handles returns those of the client's objects, oldest first.
func (c *client) handles() []uint64 { return slices.Sorted(maps.Keys(c.objects)) }

// find returns the client's object with that handle, or a finding if it has none of type T. The noun is what the finding
// calls it, as in "stream". The first object that a request finds becomes the client's subject.
func find[T object](c *client, handle uint64, noun string, act action) (T, error) {
	found, ok := c.objects[handle].(T)
	if ok {
		if c.subject == nil && len(c.contexts) > 1 {
			c.subject = found.context(c)
		}
		return found, nil
	}
	note, wasReleased := c.released[handle]
	if !wasReleased {
		return found, c.misuse(unknownHandle, act, "the %s is not one of this rank's", noun)
	}
	if c.subject == nil {
		c.subject = note.context
	}
	return found, c.misuse(useAfterRelease, act, "the %s was already %s%s", noun, note.how, at(note.site))
}

// destroy releases an object that holds nothing else.
func destroy[T object](c *client, handle uint64, noun, site string) error {
	if _, err := find[T](c, handle, noun, action{name: "destroy", site: site}); err != nil {
		return err
	}
	c.release(handle, "destroyed", site)
	return nil
}
