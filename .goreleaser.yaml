# Run by scripts/package, which says what it makes.
version: 2
project_name: sheaf

before:
  hooks:
    - packaging/extras build/extras

snapshot:
  version_template: "{{ .Env.SHEAF_VERSION }}~snapshot"

builds:
  - &linux
    id: linux-amd64
    targets: [linux_amd64_v1]
    main: ./cmd/sheaf
    env: [CGO_ENABLED=0]
    # Without -trimpath a snapshot shares its compiled packages with the tests, which saves minutes.
    flags: ["-trimpath={{ not .IsSnapshot }}"]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *linux
    id: others
    targets: [linux_arm64, darwin_amd64_v1, darwin_arm64, windows_amd64_v1, windows_arm64]
    skip: '{{ isEnvSet "SHEAF_ONE_PLATFORM" }}'

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - SECURITY.md
      - Caddyfile.example
      - docs
      - examples
      - { src: packaging/sheaf.service, strip_parent: true }
      - { src: build/extras, dst: . }

nfpms:
  - formats: [deb]
    maintainer: The Sheaf project <nobody@example.invalid>
    homepage: https://github.com/sheaf-archive/sheaf
    license: Apache-2.0
    section: web
    recommends: [ca-certificates, chromium]
    description: |-
      web server, harvester and reader for web archives
      Sheaf offers a site over OAI-PMH with preservation metadata, harvests and
      crawls sites into WARC files, and replays and searches them.
    contents:
      - { dst: /etc/sheaf, type: dir }
      - { src: packaging/sheaf.service, dst: /lib/systemd/system/sheaf.service }
      - { src: build/extras/completions/sheaf.bash, dst: /usr/share/bash-completion/completions/sheaf }
      - { src: build/extras/completions/sheaf.zsh, dst: /usr/share/zsh/vendor-completions/_sheaf }
      - { src: build/extras/completions/sheaf.fish, dst: /usr/share/fish/vendor_completions.d/sheaf.fish }
      - { src: build/extras/man1/*, dst: /usr/share/man/man1/ }
      - { src: build/extras/THIRD-PARTY-LICENSES, dst: /usr/share/doc/sheaf/THIRD-PARTY-LICENSES }
      - { src: LICENSE, dst: /usr/share/doc/sheaf/copyright }
      - { src: "*.md", dst: /usr/share/doc/sheaf/ }
      - { src: Caddyfile.example, dst: /usr/share/doc/sheaf/Caddyfile.example }
      - { src: docs, dst: /usr/share/doc/sheaf/docs, type: tree }
      - { src: examples, dst: /usr/share/doc/sheaf/examples, type: tree }

changelog:
  disable: true
release:
  disable: true
