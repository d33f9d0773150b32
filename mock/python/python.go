// Package python holds the modules that a Python program can import under "allcheck mock", with no installation.
package python

import "embed"

// Files are the modules. Package dropin installs them beside its libraries, and puts them first on PYTHONPATH.
//
//go:embed *.py allcheck_pytorch/*.py allcheck_pytorch/native/*.cpp allcheck_pytorch/native/*.h
//go:embed allcheck_pytest/*.py allcheck_mock-0.dist-info
var Files embed.FS
