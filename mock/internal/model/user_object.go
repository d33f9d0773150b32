package model

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/mock/internal/wire"
)

// userObject is something of the program's that graphs can keep alive.
type userObject struct {
	client     *client
	handle     uint64
	destructor hostCall
	// references counts all of them, and ownReferences those that are the program's and no graph's.
	references, ownReferences int
}

func (*userObject) resource() trace.Resource       { return trace.Resource{} }
func (*userObject) context(*client) *deviceContext { return nil }

func (c *client) newUserObject(request wire.NewUserObject, site string) (uint64, error) {
	if request.References <= 0 {
		return 0, c.misuse(invalidArgument, action{name: "creation of a user object", site: site}, "it must have a reference")
	}
	o := &userObject{client: c, destructor: hostCall{HostCall: request.Destructor, site: site}}
	o.references, o.ownReferences = request.References, request.References
	o.handle = c.add(o)
	return o.handle, nil
}

func (c *client) changeReferences(request wire.ChangeReferences, site string) error {
	act := action{name: "change of references", site: site}
	o, err := find[*userObject](c, request.Object, "user object", act)
	if err != nil {
		return err
	}
	ownChange, graphChange := request.Change, 0
	var g *graph
	if request.Graph != 0 {
		g, err = find[*graph](c, request.Graph, "graph", act)
		if err != nil {
			return err
		}
		ownChange, graphChange = 0, request.Change
		if request.Move {
			ownChange = -request.Change
		}
	}
	if o.ownReferences+ownChange < 0 || g != nil && g.references[o]+graphChange < 0 {
		return c.misuse(invalidArgument, act, "it gives up more than are held to the user object created%s", at(o.destructor.site))
	}
	o.ownReferences += ownChange
	if g != nil {
		g.references[o] += graphChange
		maps.DeleteFunc(g.references, func(_ *userObject, count int) bool { return count == 0 })
	}
	o.drop(-ownChange - graphChange)
	return nil
}

// drop takes so many references away, and with the last gives the destructor to the host thread.
func (o *userObject) drop(count int) {
	o.references -= count
	if o.references > 0 {
		return
	}
	o.client.release(o.handle, "released for the last time", "")
	host := &o.client.captures.host
	host.expected++
	host.add(&o.destructor)
}

// sortedObjects returns them oldest first.
func sortedObjects(references map[*userObject]int) []*userObject {
	return slices.SortedFunc(maps.Keys(references), func(a, b *userObject) int { return cmp.Compare(a.handle, b.handle) })
}
