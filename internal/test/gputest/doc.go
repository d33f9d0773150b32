// Package gputest tests .ci/gpu, the one command for a machine with a GPU. It runs it on the rig and the drop-in.
package gputest
