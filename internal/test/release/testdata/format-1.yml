# A ginkgo.yml of format 1 that uses every key. It may gain keys, and must never need another change.
backends: [mock, gloo]
ranks: 2, 4
level: full
label-filter: area:ops || area:health
focus: all-reduce
seed: 81723
calls: all-reduce sum float32 count=4097 in-place
soak: 2m
known-failures:
  - spec: on gloo .* float16
    reason: an example
timeout: 45s
init-timeout: 10m
fail-on-known-defects: true
sysfs: /host/sys
report-dir: out
no-blame: true
skip-kernels: true
allow-overlap: true
allow-queries-only: true
plain-torch: true

launcher: none
coordinator: node1:29700
job-size: 4
job-id: nightly
join-timeout: 5m

expect:
  gpus: 8
  bandwidth:
    all-reduce: 350
    all-gather@1M: 40
baseline: last/report.json
baseline-tolerance: 10%
bench:
  calls: [all-reduce, broadcast]
  minbytes: 8
  maxbytes: 1G
  stepbytes: 1M
  stepfactor: 2
  iters: 50
  warmup-iters: 5
  datatype: bfloat16
  op: avg
  root: 1

python: /usr/bin/python3
torch:
  device: cpu
  import: my_backend
nccl:
  library: lib/libnccl.so.2
  share-gpus: true
mock.devices: 4
mock.fault: bitflip:rank=2
