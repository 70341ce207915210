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
      # One rule for each layer, lowest first. It lists what the layer may import
      # from this module.
      rules:
        fault:
          list-mode: lax
          files: ["**/internal/fault/**", "**/internal/wait/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
          deny: &upward
            - pkg: github.com/relkey/relkey
              desc: imports point down the layers
        base:
          list-mode: lax
          files: ["**/internal/value/**", "**/internal/schema/**", "**/internal/keys/**", "**/internal/conn/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
          deny: *upward
        storage:
          list-mode: lax
          files: ["**/internal/store/**", "**/internal/geosearch/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
            - github.com/relkey/relkey/internal/geosearch
            - github.com/relkey/relkey/internal/store
          deny: *upward
        catalog:
          list-mode: lax
          files: ["**/internal/catalog/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
            - github.com/relkey/relkey/internal/geosearch
            - github.com/relkey/relkey/internal/store
            - github.com/relkey/relkey/internal/catalog
          deny: *upward
        upkeep:
          list-mode: lax
          files: ["**/internal/verify/**", "**/internal/adopt/**", "**/internal/keyspace/**", "**/internal/doctor/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
            - github.com/relkey/relkey/internal/geosearch
            - github.com/relkey/relkey/internal/store
            - github.com/relkey/relkey/internal/catalog
            - github.com/relkey/relkey/internal/verify
            - github.com/relkey/relkey/internal/adopt
            - github.com/relkey/relkey/internal/keyspace
            - github.com/relkey/relkey/internal/doctor
          deny: *upward
        transactions:
          list-mode: lax
          files: ["**/internal/txn/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
            - github.com/relkey/relkey/internal/geosearch
            - github.com/relkey/relkey/internal/store
            - github.com/relkey/relkey/internal/catalog
            - github.com/relkey/relkey/internal/txn
          deny: *upward
        queries:
          list-mode: lax
          files: ["**/internal/query/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
            - github.com/relkey/relkey/internal/geosearch
            - github.com/relkey/relkey/internal/store
            - github.com/relkey/relkey/internal/catalog
            - github.com/relkey/relkey/internal/txn
            - github.com/relkey/relkey/internal/query
          deny: *upward
        core:
          list-mode: lax
          files: ["**/internal/core/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
            - github.com/relkey/relkey/internal/geosearch
            - github.com/relkey/relkey/internal/store
            - github.com/relkey/relkey/internal/catalog
            - github.com/relkey/relkey/internal/txn
            - github.com/relkey/relkey/internal/query
            - github.com/relkey/relkey/internal/core
          deny: *upward
        sql:
          list-mode: lax
          files: ["**/internal/sqlfront/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
            - github.com/relkey/relkey/internal/geosearch
            - github.com/relkey/relkey/internal/store
            - github.com/relkey/relkey/internal/catalog
            - github.com/relkey/relkey/internal/txn
            - github.com/relkey/relkey/internal/query
            - github.com/relkey/relkey/internal/core
            - github.com/relkey/relkey/internal/sqlfront
          deny: *upward
        moving-data:
          list-mode: lax
          files: ["**/internal/transfer/**", "**/internal/follow/**", "**/internal/rowtext/**", "!$test"]
          allow:
            - github.com/relkey/relkey/internal/fault
            - github.com/relkey/relkey/internal/wait
            - github.com/relkey/relkey/internal/value
            - github.com/relkey/relkey/internal/schema
            - github.com/relkey/relkey/internal/keys
            - github.com/relkey/relkey/internal/conn
            - github.com/relkey/relkey/internal/geosearch
            - github.com/relkey/relkey/internal/store
            - github.com/relkey/relkey/internal/catalog
            - github.com/relkey/relkey/internal/txn
            - github.com/relkey/relkey/internal/query
            - github.com/relkey/relkey/internal/core
            - github.com/relkey/relkey/internal/sqlfront
            - github.com/relkey/relkey/internal/rowtext
            - github.com/relkey/relkey/internal/transfer
            - github.com/relkey/relkey/internal/follow
          deny: *upward
        web:
          files: ["**/internal/web/**"]
          deny:
            - pkg: github.com/relkey/relkey/internal/cli
              desc: imports point down the layers
            - pkg: github.com/spf13/cobra
              desc: only internal/cli reads flags
        public:
          files: ["!**/internal/cli/**", "!**/internal/web/**", "!**/cmd/**", "!$test"]
          deny:
            - pkg: github.com/relkey/relkey/internal/cli
              desc: only programs import it
            - pkg: github.com/relkey/relkey/internal/web
              desc: only programs import it
            - pkg: github.com/spf13/cobra
              desc: only programs import it
        parser:
          files: ["!**/internal/sqlfront/**"]
          deny:
            - pkg: github.com/pingcap/tidb
              desc: only internal/sqlfront imports the parser
        engine:
          files: ["!**/embedded/**", "!$test"]
          deny:
            - pkg: github.com/alicebob/miniredis
              desc: only embedded imports the engine
