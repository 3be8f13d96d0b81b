version: 2

builds:
  - main: ./cmd/kalka
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # Go stamps the version itself, from the tag.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs, .github/SECURITY.md]

checksum:
  name_template: checksums.txt

changelog:
  use: git
