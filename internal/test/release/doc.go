// Package release has only tests, of what a release promises: the recorded API, flags, settings and exit statuses;
// files of format 1; the examples; and the commands in the docs. docs/releasing.md describes them.
package release
