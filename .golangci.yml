version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [spelt, learnt]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    # Closing what was only read, and printing to the terminal.
    presets: [std-error-handling]
    rules:
      # Methods that implement an interface are described there.
      - linters: [revive]
        path: internal/
        text: exported method

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sheaf-archive/sheaf]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
