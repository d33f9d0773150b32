// Package style holds the project's Go source to the conventions that no linter checks. It has only tests.
package style
