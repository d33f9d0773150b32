version: "2"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/allcheck/allcheck]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  enable: [copyloopvar, depguard, errorlint, ginkgolinter, intrange, nolintlint, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    ginkgolinter:
      forbid-focus-container: true
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-return
        - name: indent-error-flow
        - name: unused-parameter
        - name: var-naming
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/allcheck/allcheck/harness
    # The table in docs/architecture.md. A rule lists all that its files may import; a trailing $ excludes subpackages.
    depguard:
      rules:
        contract:
          list-mode: strict
          files: ["**/harness/ccl/*.go", "!$test"]
          allow: [$gostd]
        fixtures:
          list-mode: strict
          files: ["**/fixtures/*.go", "!$test"]
          allow: [$gostd, golang.org/x/sys, github.com/hashicorp/yamux]
        trace-and-tensor:
          list-mode: strict
          files: ["**/harness/trace/*.go", "**/harness/tensor/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/internal/batch
            - github.com/allcheck/allcheck/internal/callsite
            - github.com/allcheck/allcheck/internal/minifloat
            - github.com/allcheck/allcheck/internal/ranklist
        ops-and-group:
          list-mode: strict
          files: ["**/harness/ops/*.go", "**/harness/group/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sync
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/tensor
            - github.com/allcheck/allcheck/harness/trace
            - github.com/allcheck/allcheck/internal/callsite
            - github.com/allcheck/allcheck/internal/govalue
            - github.com/allcheck/allcheck/internal/ranklist
        verify:
          list-mode: strict
          files: ["**/harness/verify/*.go", "!$test"]
          # Not minifloat: the oracle shares no arithmetic with the mock.
          allow:
            - $gostd
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/internal/batch
            - github.com/allcheck/allcheck/internal/ranklist
        bridge:
          list-mode: strict
          files: ["**/harness/bridge/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/fixtures
            - github.com/allcheck/allcheck/internal/hostmem
            - github.com/allcheck/allcheck/harness/ccl
        cuda:
          list-mode: strict
          files: ["**/cuda/*.go", "!$test"]
          allow: [$gostd, C, golang.org/x/sys, github.com/NVIDIA/go-nvml, github.com/allcheck/allcheck/harness/ccl]
        mock:
          list-mode: strict
          files: ["**/mock/**", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sync
            - golang.org/x/sys
            - github.com/ianlancetaylor/demangle
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/group
            - github.com/allcheck/allcheck/harness/tensor
            - github.com/allcheck/allcheck/harness/trace
            - github.com/allcheck/allcheck/internal/callsite
            - github.com/allcheck/allcheck/internal/finding
            - github.com/allcheck/allcheck/internal/hostmem
            - github.com/allcheck/allcheck/internal/minifloat
            - github.com/allcheck/allcheck/internal/ranklist
            - github.com/allcheck/allcheck/internal/report
            - github.com/allcheck/allcheck/internal/verdict
            - github.com/allcheck/allcheck/mock/fault
            - github.com/allcheck/allcheck/mock/internal
        harness:
          files: ["**/harness/*.go", "**/harness/cli/*.go", "**/harness/internal/**", "!$test"]
          deny:
            - { pkg: github.com/allcheck/allcheck/mock, desc: the caller hands backends in }
            - { pkg: github.com/allcheck/allcheck/cuda, desc: the caller hands backends in }
            - { pkg: github.com/allcheck/allcheck/harness/bridge, desc: the caller hands backends in }
            - { pkg: github.com/allcheck/allcheck/suites, desc: the caller hands suites in }
        suites:
          files: ["**/suites/*.go", "!$test"]
          deny:
            - { pkg: github.com/allcheck/allcheck/cuda, desc: a spec never asks which backend it is on }
            - { pkg: github.com/allcheck/allcheck/harness/bridge, desc: a spec never asks which backend it is on }
        internal:
          files: ["${base-path}/internal/**", "!**/testdata/**", "!$test"]
          deny:
            - { pkg: github.com/allcheck/allcheck/harness, desc: judging is plain Go }
            - { pkg: github.com/allcheck/allcheck/suites, desc: judging is plain Go }
            - { pkg: github.com/allcheck/allcheck/mock, desc: judging is plain Go }
            - { pkg: github.com/allcheck/allcheck/cuda, desc: judging is plain Go }
        ginkgo:
          files: ["${base-path}/internal/**", "**/harness/internal/**", "!**/internal/test/testenv/*.go", "!**/testdata/**", "!$test"]
          deny:
            - { pkg: github.com/onsi, desc: "only harness, harness/cli, suites and cmd use Ginkgo" }
