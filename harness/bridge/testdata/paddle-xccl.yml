# What Paddle 3.3.1 gets wrong on any custom device. See docs/backends.md.
backends: paddle:xccl
known-failures:
  - spec: repeated init and destroy|100 rounds of create and destroy
    reason: each group keeps its communicator and its store for ever
