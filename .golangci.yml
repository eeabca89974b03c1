version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick|Local)$
          msg: pure code is given the time
        - pattern: ^timestamppb\.Now$
          msg: pure code is given the time
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layering of docs/architecture.md.
    depguard:
      rules:
        pure:
          files: ["**/policy/**", "**/negotiator/state/**", "**/negotiator/decide/**", "**/negotiator/report/**", "!$test"]
          deny:
            - {pkg: os, desc: pure code touches no disk}
            - {pkg: net, desc: pure code touches no network}
            - {pkg: math/rand, desc: pure code is repeatable}
            - {pkg: crypto/rand, desc: pure code is repeatable}
            - {pkg: github.com/hashicorp, desc: pure code knows no Raft}
            - {pkg: go.etcd.io/bbolt, desc: pure code touches no disk}
        policy:
          files: ["**/policy/**"]
          deny:
            - {pkg: github.com/roost-sched/roost/negotiator, desc: the negotiator calls policy}
            - {pkg: github.com/roost-sched/roost/proto, desc: policy has types of its own}
        negotiator:
          files: ["**/negotiator/**", "!$test"]
          deny:
            - {pkg: github.com/roost-sched/roost/schedd, desc: roles meet only through proto}
            - {pkg: github.com/roost-sched/roost/startd, desc: roles meet only through proto}
            - {pkg: os/exec, desc: the negotiator starts no process}
            - {pkg: os/user, desc: the schedd identifies users}
        schedd:
          files: ["**/schedd/**", "!$test"]
          deny:
            - {pkg: github.com/roost-sched/roost/negotiator, desc: roles meet only through proto}
            - {pkg: github.com/roost-sched/roost/startd, desc: roles meet only through proto}
            - {pkg: github.com/hashicorp, desc: the schedd holds no queue}
            - {pkg: go.etcd.io/bbolt, desc: the schedd holds no queue}
        startd:
          files: ["**/startd/**", "!$test"]
          deny:
            - {pkg: github.com/roost-sched/roost/negotiator, desc: roles meet only through proto}
            - {pkg: github.com/roost-sched/roost/schedd, desc: roles meet only through proto}
            - {pkg: github.com/roost-sched/roost/policy, desc: a node makes no scheduling decision}
        nvml:
          files: ["$all", "!**/startd/**"]
          deny:
            - {pkg: github.com/NVIDIA/go-nvml, desc: only the startd's probe process calls the driver}
        client:
          files: ["**/client/**", "!$test"]
          deny:
            - {pkg: github.com/roost-sched/roost/negotiator, desc: the client needs only proto}
            - {pkg: github.com/roost-sched/roost/schedd, desc: the client needs only proto}
            - {pkg: github.com/roost-sched/roost/startd, desc: the client needs only proto}
            - {pkg: github.com/roost-sched/roost/policy, desc: the client needs only proto}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(policy|negotiator/(state|decide|report))/

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/roost-sched/roost]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
