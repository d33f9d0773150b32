//go:build !linux

package cli

import "os/exec"

func endWithThisProcess(*exec.Cmd) (release func()) { return func() {} }
