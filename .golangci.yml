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
  enable: [copyloopvar, depguard, errorlint, forbidigo, ginkgolinter, intrange, nolintlint, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
    rules:
      - { linters: [forbidigo], path-except: mock/internal/(model|schedule)/ }
      - { linters: [forbidigo], path: _test\.go }
  settings:
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the model is given the time with each step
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
        leaves:
          list-mode: strict
          files:
            - "${base-path}/harness/ccl/*.go"
            - "${base-path}/internal/kv/*.go"
            - "${base-path}/internal/timing/*.go"
            - "${base-path}/internal/alarm/*.go"
            - "${base-path}/harness/internal/foreign/*.go"
            - "!$test"
          allow: [$gostd]
        frame:
          list-mode: strict
          files: ["${base-path}/fixtures/internal/frame/*.go", "!$test"]
          allow: [$gostd, github.com/allcheck/allcheck/internal/awake]
        proc:
          list-mode: strict
          files: ["${base-path}/internal/proc/*.go", "!$test"]
          allow: [$gostd, golang.org/x/sys, github.com/prometheus/procfs, github.com/allcheck/allcheck/internal/awake]
        fixtures:
          list-mode: strict
          files: ["${base-path}/fixtures/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/fixtures/internal
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/kv
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/timing
            - github.com/allcheck/allcheck/internal/traffic
        launcher:
          list-mode: strict
          files: ["${base-path}/fixtures/internal/launcher/*.go", "!$test"]
          allow: [$gostd, github.com/allcheck/allcheck/internal/awake, github.com/allcheck/allcheck/internal/proc]
        hostlink:
          list-mode: strict
          files: ["${base-path}/fixtures/internal/hostlink/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/hashicorp/yamux
            - github.com/allcheck/allcheck/fixtures/internal/frame
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/timing
        rankset:
          list-mode: strict
          files: ["${base-path}/fixtures/internal/rankset/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/fixtures/internal/frame
            - github.com/allcheck/allcheck/fixtures/internal/hostlink
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/hostmem
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/timing
        over-the-contract:
          list-mode: strict
          files:
            - "${base-path}/harness/internal/batch/*.go"
            - "${base-path}/harness/internal/mapped/*.go"
            - "${base-path}/internal/kernels/*.go"
            - "${base-path}/mock/internal/wire/**"
            - "${base-path}/mock/internal/faults/*.go"
            - "!$test"
          allow: [$gostd, github.com/allcheck/allcheck/harness/ccl]
        trace-and-tensor:
          list-mode: strict
          files: ["${base-path}/harness/trace/*.go", "${base-path}/harness/tensor/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/internal/batch
            - github.com/allcheck/allcheck/harness/internal/mapped
            - github.com/allcheck/allcheck/internal/callsite
            - github.com/allcheck/allcheck/internal/kernels
            - github.com/allcheck/allcheck/internal/kv
            - github.com/allcheck/allcheck/internal/minifloat
            - github.com/allcheck/allcheck/internal/ranklist
        ops-and-group:
          list-mode: strict
          files: ["${base-path}/harness/ops/*.go", "${base-path}/harness/group/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/tensor
            - github.com/allcheck/allcheck/harness/trace
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/callsite
            - github.com/allcheck/allcheck/internal/govalue
            - github.com/allcheck/allcheck/internal/timing
        verify:
          list-mode: strict
          files: ["${base-path}/harness/verify/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/internal/batch
            - github.com/allcheck/allcheck/harness/internal/mapped
            - github.com/allcheck/allcheck/harness/verify/internal
            - github.com/allcheck/allcheck/internal/alarm
            - github.com/allcheck/allcheck/internal/kernels
            - github.com/allcheck/allcheck/internal/ranklist
            - github.com/allcheck/allcheck/internal/timing
        # Not minifloat: the oracle shares no arithmetic with the mock.
        oracle-and-cover:
          list-mode: strict
          files: ["${base-path}/harness/verify/internal/**", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/verify/internal/oracle
            - github.com/allcheck/allcheck/internal/partition
        bridge:
          list-mode: strict
          files: ["${base-path}/harness/bridge/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/hostmem
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/settings
            - github.com/allcheck/allcheck/internal/timing
        cuda:
          list-mode: strict
          files: ["${base-path}/cuda/*.go", "!$test"]
          allow:
            - $gostd
            - C
            - golang.org/x/sys
            - github.com/NVIDIA/go-nvml
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/kernels
            - github.com/allcheck/allcheck/internal/ncclenv
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/settings
            - github.com/allcheck/allcheck/internal/timing
        # No socket, file or lock. Package time is for its types: forbidigo, above, keeps the clock out.
        model:
          list-mode: strict
          files: ["${base-path}/mock/internal/model/*.go", "${base-path}/mock/internal/schedule/*.go", "!$test"]
          allow:
            - cmp
            - errors
            - fmt
            - maps
            - math
            - slices
            - sort
            - strings
            - time
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/trace
            - github.com/allcheck/allcheck/internal/finding
            - github.com/allcheck/allcheck/internal/ranklist
            - github.com/allcheck/allcheck/mock/internal/arith
            - github.com/allcheck/allcheck/mock/internal/faults
            - github.com/allcheck/allcheck/mock/internal/schedule
            - github.com/allcheck/allcheck/mock/internal/wire
        arith:
          list-mode: strict
          files: ["${base-path}/mock/internal/arith/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys/cpu
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/internal/minifloat
        server-and-client:
          list-mode: strict
          files:
            - "${base-path}/mock/internal/server/*.go"
            - "${base-path}/mock/internal/client/*.go"
            - "${base-path}/mock/internal/rawio/*.go"
            - "!$test"
          allow:
            - $gostd
            - golang.org/x/sys
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/callsite
            - github.com/allcheck/allcheck/internal/hostmem
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/timing
            - github.com/allcheck/allcheck/mock/internal/model
            - github.com/allcheck/allcheck/mock/internal/rawio
            - github.com/allcheck/allcheck/mock/internal/schedule
            - github.com/allcheck/allcheck/mock/internal/server
            - github.com/allcheck/allcheck/mock/internal/wire
        source:
          list-mode: strict
          files: ["${base-path}/mock/internal/source/*.go", "!$test"]
          allow: [$gostd, github.com/ianlancetaylor/demangle, github.com/allcheck/allcheck/mock/internal/wire]
        mock:
          list-mode: strict
          files: ["${base-path}/mock/*.go", "${base-path}/mock/fault/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sync
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/group
            - github.com/allcheck/allcheck/harness/tensor
            - github.com/allcheck/allcheck/harness/trace
            - github.com/allcheck/allcheck/internal/callsite
            - github.com/allcheck/allcheck/internal/finding
            - github.com/allcheck/allcheck/internal/kv
            - github.com/allcheck/allcheck/internal/ranklist
            - github.com/allcheck/allcheck/internal/report
            - github.com/allcheck/allcheck/internal/timing
            - github.com/allcheck/allcheck/internal/verdict
            - github.com/allcheck/allcheck/mock/fault
            - github.com/allcheck/allcheck/mock/internal
        dropin:
          list-mode: strict
          files: ["${base-path}/mock/dropin/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sync
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/mock/python
            - github.com/allcheck/allcheck/internal/alarm
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/finding
            - github.com/allcheck/allcheck/internal/kernels
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/settings
            - github.com/allcheck/allcheck/internal/timing
            - github.com/allcheck/allcheck/mock/internal
        protocol:
          list-mode: strict
          files: ["${base-path}/harness/internal/protocol/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/fixtures
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/internal/machine
            - github.com/allcheck/allcheck/internal/ranklist
            - github.com/allcheck/allcheck/internal/settings
            - github.com/allcheck/allcheck/internal/verdict
        worker:
          list-mode: strict
          files: ["${base-path}/harness/internal/worker/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/group
            - github.com/allcheck/allcheck/harness/internal/foreign
            - github.com/allcheck/allcheck/harness/internal/protocol
            - github.com/allcheck/allcheck/harness/tensor
            - github.com/allcheck/allcheck/harness/trace
            - github.com/allcheck/allcheck/internal/alarm
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/callsite
            - github.com/allcheck/allcheck/internal/kv
            - github.com/allcheck/allcheck/internal/machine
            - github.com/allcheck/allcheck/internal/partition
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/verdict
        diagnose:
          list-mode: strict
          files: ["${base-path}/harness/internal/diagnose/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/fixtures
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/internal/foreign
            - github.com/allcheck/allcheck/harness/internal/protocol
            - github.com/allcheck/allcheck/internal/blame
            - github.com/allcheck/allcheck/internal/hostlist
            - github.com/allcheck/allcheck/internal/partition
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/ranklist
            - github.com/allcheck/allcheck/internal/report
            - github.com/allcheck/allcheck/internal/verdict
        plan-and-pool:
          list-mode: strict
          files: ["${base-path}/harness/internal/plan/*.go", "${base-path}/harness/internal/pool/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/allcheck/allcheck/fixtures
            - github.com/allcheck/allcheck/harness/ccl
            - github.com/allcheck/allcheck/harness/internal/diagnose
            - github.com/allcheck/allcheck/harness/internal/protocol
            - github.com/allcheck/allcheck/internal/awake
            - github.com/allcheck/allcheck/internal/hostlist
            - github.com/allcheck/allcheck/internal/proc
            - github.com/allcheck/allcheck/internal/ranklist
            - github.com/allcheck/allcheck/internal/rdma
            - github.com/allcheck/allcheck/internal/report
            - github.com/allcheck/allcheck/internal/settings
            - github.com/allcheck/allcheck/internal/timing
            - github.com/allcheck/allcheck/internal/verdict
        driver-and-adapters:
          files: ["${base-path}/harness/*.go", "${base-path}/harness/cli/*.go", "${base-path}/harness/internal/driver/*.go", "!$test"]
          deny:
            - { pkg: github.com/allcheck/allcheck/mock, desc: the caller hands backends in }
            - { pkg: github.com/allcheck/allcheck/cuda, desc: the caller hands backends in }
            - { pkg: github.com/allcheck/allcheck/harness/bridge, desc: the caller hands backends in }
            - { pkg: github.com/allcheck/allcheck/suites, desc: the caller hands suites in }
        command-adapter:
          files: ["${base-path}/harness/cli/*.go", "!$test"]
          deny:
            - { pkg: github.com/allcheck/allcheck/harness$, desc: the adapters meet only in the driver }
        suites:
          files: ["${base-path}/suites/*.go", "!$test"]
          deny:
            - { pkg: github.com/allcheck/allcheck/cuda, desc: a spec never asks which backend it is on }
            - { pkg: github.com/allcheck/allcheck/harness/bridge, desc: a spec never asks which backend it is on }
        judge:
          list-mode: strict
          files: ["${base-path}/internal/judge/*.go", "!$test"]
          allow: [$gostd, github.com/allcheck/allcheck/harness/ccl, github.com/allcheck/allcheck/harness/trace]
        hostcheck:
          list-mode: strict
          files: ["${base-path}/internal/hostcheck/*.go", "!$test"]
          allow: [$gostd, github.com/allcheck/allcheck/harness/ccl, github.com/allcheck/allcheck/internal]
        finding:
          list-mode: strict
          files: ["${base-path}/internal/finding/*.go", "!$test"]
          allow: [$gostd, github.com/allcheck/allcheck/harness/ccl, github.com/allcheck/allcheck/internal/ranklist]
        internal:
          files: ["${base-path}/internal/**", "!${base-path}/internal/judge/*.go", "!${base-path}/internal/hostcheck/*.go", "!${base-path}/internal/finding/*.go", "!${base-path}/internal/kernels/*.go", "!${base-path}/internal/test/**", "!$test"]
          deny:
            - { pkg: github.com/onsi, desc: judging is plain Go }
            - { pkg: github.com/allcheck/allcheck/harness, desc: judging is plain Go }
            - { pkg: github.com/allcheck/allcheck/suites, desc: judging is plain Go }
            - { pkg: github.com/allcheck/allcheck/mock, desc: judging is plain Go }
            - { pkg: github.com/allcheck/allcheck/cuda, desc: judging is plain Go }
        test-code:
          files: [$all, "!${base-path}/internal/test/**", "!${base-path}/fixtures/internal/simhosts/**", "!**/testdata/**", "!$test"]
          deny:
            - { pkg: github.com/allcheck/allcheck/internal/test, desc: only tests use it }
        procfs:
          files: [$all, "!${base-path}/internal/proc/*.go", "!${base-path}/internal/hostmem/*.go", "!${base-path}/internal/rdma/*.go", "!$test"]
          deny:
            - { pkg: github.com/prometheus/procfs, desc: "ask internal/proc, internal/hostmem or internal/rdma" }
        metrics:
          files: [$all, "!${base-path}/internal/metrics/*.go"]
          deny:
            - { pkg: github.com/prometheus/common, desc: ask internal/metrics }
            - { pkg: github.com/prometheus/client_model, desc: ask internal/metrics }
