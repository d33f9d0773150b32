package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allcheck/allcheck/harness/trace"
	"github.com/allcheck/allcheck/internal/finding"
)

// several is one error for findings that are each recorded by themselves.
type several []error

func (s several) Error() string   { return errors.Join(s...).Error() }
func (s several) Unwrap() []error { return s }

// leaks returns a finding that lists what the client should have released, or nil. It is [several] if different tests made those things.
func (c *client) leaks(how string) error {
	var all several
	for _, found := range c.leaksAmong(how, from(0)) {
		all = append(all, found)
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	default:
		return &all
	}
}

// leaksAmong returns a finding for each test that made any of the objects with those handles, and has no excuse for keeping it.
func (c *client) leaksAmong(how string, handles interval) []*finding.Error {
	var tests []string
	byTest := map[string][]object{}
	for _, handle := range c.handles() {
		o := c.objects[handle]
		if !handles.has(handle) || o.resource().What == "" || c.isExcused(handle) {
			continue
		}
		test := c.testOf(handle)
		if byTest[test] == nil {
			tests = append(tests, test)
		}
		byTest[test] = append(byTest[test], o)
	}
	var found []*finding.Error
	for _, test := range tests {
		found = append(found, c.describeLeak(how, byTest[test]).In(test))
	}
	return found
}

func (c *client) describeLeak(how string, objects []object) *finding.Error {
	var leaked []trace.Resource
	var owners []*deviceContext
	for _, o := range objects {
		resource := o.resource()
		resource.Site = c.model.expand(resource.Site) // so that those of one line are counted together
		leaked = append(leaked, resource)
		owners = append(owners, o.context(c))
	}
	title := "leak of the " + leaked[0].What + " created" + at(leaked[0].Site)
	if len(leaked) > 1 {
		title += fmt.Sprintf(", and %d more", len(leaked)-1)
	}
	advice := ""
	if slices.ContainsFunc(objects, isProcessGroup) {
		advice = "\n  Each rank must call destroy_process_group() before it exits"
	}
	return finding.Of(c.ranksOf(owners), fmt.Errorf(" %s, and %w%s", how, trace.Leaked(leaked), advice)).Titled(title)
}
