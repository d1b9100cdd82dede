version: 2
project_name: interlock
dist: target/dist

# Zig also compiles the C and assembly in ring, libgit2, zlib, SQLite and tree-sitter for each target.
builds:
  - &program
    id: interlock
    binary: interlock
    builder: rust
    flags: [--release, --locked, --package=cargo-interlock]
    targets:
      - x86_64-unknown-linux-gnu
      - aarch64-unknown-linux-gnu
      - x86_64-apple-darwin
      - aarch64-apple-darwin
      - x86_64-pc-windows-gnu
  - <<: *program
    id: cargo-interlock
    binary: cargo-interlock
  - <<: *program
    id: interlock-hook
    binary: interlock-hook
    # Programs for these systems are position-independent, and cannot be static.
    targets:
      - x86_64-apple-darwin
      - aarch64-apple-darwin
      - x86_64-pc-windows-gnu
  - <<: *program
    id: interlock-hook-linux
    binary: interlock-hook
    targets:
      - x86_64-unknown-linux-gnu
      - aarch64-unknown-linux-gnu
    hooks:
      # The static PIE that `.ci/static-hook` built on that system takes the place of this build.
      post: install -m 755 target/static/{{ .Target }}/interlock-hook {{ .Path }}

archives:
  # The installer depends on these names.
  - name_template: "interlock_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    files: [LICENSE, README.md, CHANGELOG.md, "docs/*"]

sboms:
  # A stripped binary does not say what is in it; the lock file does.
  - artifacts: any
    documents: [interlock.cdx.json]
    args: [scan, "file:../../Cargo.lock", --output, "cyclonedx-json=$document"]

checksum:
  name_template: checksums.txt
  extra_files: &installer
    - glob: target/install.sh

changelog:
  disable: true

release:
  draft: true
  extra_files: *installer
