# See docs/releasing.md. The compilers are those of .ci/install-release, and link against glibc 2.17.
version: 2
project_name: allcheck

before:
  hooks:
    - .ci/licenses THIRD-PARTY-LICENSES

builds:
  - main: ./cmd/allcheck
    targets: [linux_amd64, linux_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    env:
      - CGO_ENABLED=1
      - CC={{ if eq .Arch "arm64" }}aarch64{{ else }}x86_64{{ end }}-conda-linux-gnu-gcc
    hooks:
      post:
        - cmd: .ci/wheel "{{ .Path }}" {{ .Arch }} {{ .Version }} dist
          env: ["SOURCE_DATE_EPOCH={{ .CommitTimestamp }}"]
        - cmd: .ci/links dist/links/{{ .Arch }}

archives:
  - name_template: "allcheck_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - LICENSE
      - THIRD-PARTY-LICENSES
      - README.md
      - docs/*
      - examples/cluster/*
      - src: dist/links/{{ .Arch }}/*
        strip_parent: true

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.whl

release:
  extra_files:
    - glob: dist/*.whl

changelog:
  disable: true
