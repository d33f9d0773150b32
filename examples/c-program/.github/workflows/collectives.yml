name: collectives
on: [push, pull_request]

permissions:
  contents: read

jobs:
  mock:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install github.com/allcheck/allcheck/cmd/allcheck@latest
      - run: make
      - run: allcheck mock --report-dir reports/plain -- ./average
      - run: allcheck mock --report-dir reports/seeded --seed "$GITHUB_RUN_NUMBER" -- ./average
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: allcheck-reports
          path: reports
