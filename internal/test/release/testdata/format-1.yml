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
max-peers: 64
deadline: 20m
timeout: 45s
init-timeout: 10m
fail-on-known-defects: true
sysfs: /host/sys
report-dir: out
metrics-file: out/allcheck.prom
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
kubernetes-node: /node/node.json

expect:
  gpus: 8
  nics: 8
  nic-rate: 400
  nvlinks: 18
  pcie-generation: 5
  network: IB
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
  cudagraph: 2
  local-register: 1
  unalign: 1
  groups: [host, rail]
burn:
  duration: 2h

python: /usr/bin/python3
torch:
  device: cpu
  import: my_backend
nccl:
  library: lib/libnccl.so.2
  share-gpus: true
mock.devices: 4
mock.hosts-per-switch: 2
mock.hosts-per-domain: 2
mock.fault: bitflip:rank=2
