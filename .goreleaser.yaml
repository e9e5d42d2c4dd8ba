# `goreleaser release --snapshot --clean` writes the archives to dist/; CONTRIBUTING.md has the rest.
version: 2
project_name: bayesq

builds:
  - main: ./cmd/bayesq
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # With the v, as `go install` reports it: workers refuse the jobs of a release by another name.
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CONTRIBUTING.md, docs/*, "configs/*.{awk,csv,json,py,sh,stan,txt,yaml}"]

checksum:
  name_template: checksums.txt
