version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - nolintlint
    - unconvert
  settings:
    errcheck:
      # A failed write to the terminal has nowhere to be reported, and buffered
      # writers repeat their error at Flush.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Deferred Close is for what was only read; writers check theirs.
      - linters: [errcheck]
        source: '^\s*defer \S+\.Close\(\)'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
