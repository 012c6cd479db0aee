version: 2
project_name: sluice

builds:
  - main: ./cmd/sluice
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath, -buildvcs=true] # the version is the tag, which the go command stamps
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [LICENSE, README.md, SECURITY.md, CONTRIBUTING.md, docs, examples, deploy/*.*, deploy/Dockerfile]

checksum:
  name_template: checksums.txt
