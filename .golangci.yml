version: "2"

run:
  timeout: 15m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/relkey/relkey]

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocognit
    - gocritic
    - godox
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests build SQL, name files and seed generators on purpose.
      - path: _test\.go$
        linters: [gosec]
  settings:
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G115 # Integer conversions: the value codecs reinterpret bits on purpose.
        - G304 # Opening the file that the user names is the job.
        - G404 # Jitter and sampling; secrets use crypto/rand.
    modernize:
      disable:
        - stringsbuilder # Joining a few short parts with += reads better.
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: file-length-limit
          arguments: [{max: 500}]
    depguard:
      # Imports point down the folders of internal/. Each rule denies the layers above its own.
      rules:
        base:
          files: ["**/internal/base/**", "!**/pattern/**", "!$test"]
          deny:
            - &redis {pkg: github.com/relkey/relkey/internal/redis}
            - &storage {pkg: github.com/relkey/relkey/internal/storage}
            - &query {pkg: github.com/relkey/relkey/internal/query}
            - &core {pkg: github.com/relkey/relkey/internal/core}
            - &sql {pkg: github.com/relkey/relkey/internal/sql}
            - &admin {pkg: github.com/relkey/relkey/internal/admin}
            - &move {pkg: github.com/relkey/relkey/internal/move}
            - &public {pkg: github.com/relkey/relkey$}
        redis: {files: ["**/internal/redis/**", "!$test"], deny: [*storage, *query, *core, *sql, *admin, *move, *public]}
        storage: {files: ["**/internal/storage/**", "!$test"], deny: [*query, *core, *sql, *admin, *move, *public]}
        query: {files: ["**/internal/query/**", "!$test"], deny: [*core, *sql, *admin, *move, *public]}
        commands: # Queries read through internal/storage/read, and send nothing themselves.
          files: ["**/internal/query/**", "!$test"]
          deny: [{pkg: github.com/redis/rueidis}]
        core: {files: ["**/internal/core/**", "!$test"], deny: [*sql, *admin, *move, *public]}
        sql: {files: ["**/internal/sql/**", "!$test"], deny: [*admin, *move, *public]}
        admin: {files: ["**/internal/admin/**", "!$test"], deny: [*move, *public]}
        move: {files: ["**/internal/move/**", "!$test"], deny: [*public]}
        app:
          files: ["!**/internal/app/**", "!**/cmd/**", "!$test"]
          deny: [{pkg: github.com/relkey/relkey/internal/app}, {pkg: github.com/spf13/cobra}]
        parser: {files: ["!**/internal/sql/**"], deny: [{pkg: github.com/pingcap/tidb}]}
        engine: {files: ["!**/embedded/**", "!$test"], deny: [{pkg: github.com/alicebob/miniredis}]}
