# What Paddle 3.3.1's Gloo gets wrong. See docs/backends.md.
backends: paddle:gloo
known-failures:
  - spec: reduce is right throughout|sequences|modes
    reason: every reduction of float16 is wrong
  - spec: repeated init and destroy|100 rounds of create and destroy
    reason: each group keeps its descriptors for ever
  - spec: with ([3-9]|\d\d+) ranks .*(between every pair|round a ring|neighbours exchange)
    reason: a send meets its recv only if both ranks have made the same number of calls
