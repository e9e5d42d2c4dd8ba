# `goreleaser release --snapshot --clean` writes the archives to dist/; CONTRIBUTING.md has the rest.
version: 2
project_name: bayesq

before:
  hooks:
    # The licences of what the binary links go into each archive. Vendoring collects them for all platforms.
    - go mod vendor -o .licences
    - find .licences -type f ! -iname "licen[cs]e*" ! -iname "notice*" ! -iname "copying*" ! -iname "patents*" -delete
    - sh -c 'cp "$(go env GOROOT)/LICENSE" .licences/go.txt'

builds:
  - main: ./cmd/bayesq
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # With the v, as `go install` reports it: workers refuse the jobs of a release by another name.
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/base/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CONTRIBUTING.md
      - docs/*
      - configs/*.{awk,csv,json,py,sh,stan,txt,yaml}
      - {src: .licences, dst: licences}

checksum:
  name_template: checksums.txt
