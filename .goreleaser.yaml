version: 2

# Otherwise the binary is named after the clone's remote.
project_name: kalka

env:
  - MCPB=@anthropic-ai/mcpb@2.1.2

before:
  hooks:
    # Fetch it once, before the builds run it side by side.
    - npx --yes {{ .Env.MCPB }} --version

builds:
  - main: ./cmd/kalka
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # Go stamps the version itself, from the tag.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: cmd/kalka/bundles/pack.sh "{{ .Path }}" {{ .Os }} {{ .Arch }} {{ .Version }} dist

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs, .github/SECURITY.md]

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.mcpb

release:
  extra_files:
    - glob: dist/*.mcpb

changelog:
  use: git
