name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
      - run: make lint lint-page
      - run: make test RACE=1
      - run: make test-properties
      - run: make demo
      - run: make test-install

      # These need a network namespace and Debian's sshd.
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y iproute2 openssh-server
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          make test-remote test-mcp test-portable
          CHROMIUM=$(command -v google-chrome) make test-page
          LIVE_CLIS="claude codex" make test-live

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go build -o bin/ ./cmd/delegate
      - run: Add-Content $env:GITHUB_PATH "$PWD\bin"
      - run: test/install/smoke.ps1
      # Those that run under Wine, but for the ones that lean on its stand-in for Git's sh.
      - shell: bash
        run: |
          grep '^\./' test/wine/packages | grep -v '^\./test' | xargs -r -L 1 go test -count=1
