collectives:
  image: golang:1.26
  timeout: 10 minutes
  script:
    - go install github.com/allcheck/allcheck/cmd/allcheck@latest
    - make
    - allcheck mock --report-dir reports/plain -- ./average
    - allcheck mock --report-dir reports/seeded --seed "$CI_PIPELINE_IID" -- ./average
  artifacts:
    when: always
    paths: [reports]
    reports:
      junit: reports/*/junit.xml
