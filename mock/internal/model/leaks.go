package model

import (
	"fmt"

	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
)

// leaks returns a finding that lists what the client should have released, or nil.
func (c *client) leaks(how string) error {
	var leaked []trace.Resource
	var owners []*deviceContext
	for _, handle := range c.handles() {
		o := c.objects[handle]
		resource := o.resource()
		if resource.What == "" {
			continue
		}
		resource.Site = c.model.expand(resource.Site) // so that those of one line are counted together
		leaked = append(leaked, resource)
		owners = append(owners, o.context(c))
	}
	if len(leaked) == 0 {
		return nil
	}
	title := "leak of the " + leaked[0].What + " created" + at(leaked[0].Site)
	if len(leaked) > 1 {
		title += fmt.Sprintf(", and %d more", len(leaked)-1)
	}
	return finding.Of(c.ranksOf(owners), fmt.Errorf(" %s, and %w", how, trace.Leaked(leaked))).Titled(title)
}
