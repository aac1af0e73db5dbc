version: "2"

run:
  build-tags: [failpoints, gh, install, kube, live, node, runners, soak, sshd]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    # Unchecked Close, Remove and Fprint calls; durable writes check their own.
    presets: [std-error-handling]
    rules:
      # forbidigo has no scope of its own, and its one rule is for the engine.
      - linters: [forbidigo]
        path-except: supervisor/flow/engine/
  settings:
    errcheck:
      # As the preset does for os.Remove, in whose place these stand.
      exclude-functions: [delegate/journal/disk.Remove, delegate/journal/disk.RemoveAll]
    forbidigo:
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|contracts\.Now)$
          msg: the engine takes the time as an argument, and answers with WakeAt
    # Imports point only down the list in docs/architecture.md. A rule covers a folder
    # and all that is in it, and names what it may import. "$" ends an exact path.
    depguard:
      rules:
        cmd:
          files: ["**/cmd/**"]
          list-mode: lax
          allow: [delegate/cmd, delegate/supervisor$, delegate/supervisor/options, delegate/supervisor/proc/spare, delegate/status, delegate/adapters, delegate/journal, delegate/contracts]
          deny: [{pkg: delegate, desc: &down imports point only down the layout}]
        supervisor:
          files: ["**/supervisor/**"]
          list-mode: lax
          allow: [delegate/supervisor, delegate/status, delegate/adapters, delegate/journal, delegate/contracts]
          deny: [{pkg: delegate, desc: *down}]
        status:
          files: ["**/status/**"]
          list-mode: lax
          allow: [delegate/status, delegate/adapters, delegate/journal, delegate/contracts]
          deny: [{pkg: delegate, desc: *down}]
        adapters:
          files: ["**/adapters/**"]
          list-mode: lax
          allow: [delegate/adapters, delegate/journal, delegate/contracts]
          deny: [{pkg: delegate, desc: *down}]
        journal:
          files: ["**/journal/**"]
          list-mode: lax
          allow: [delegate/journal, delegate/contracts]
          deny: [{pkg: delegate, desc: *down}]
        contracts:
          files: ["**/contracts/**"]
          list-mode: lax
          allow: [delegate/contracts]
          deny: [{pkg: delegate, desc: *down}]
        flow:
          files: ["**/supervisor/flow/**"]
          list-mode: lax
          allow: [delegate/supervisor/flow, delegate/supervisor/queue, delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        prune:
          files: ["**/supervisor/prune/**", "**/supervisor/ids/**"]
          list-mode: lax
          deny: [{pkg: delegate/supervisor$, desc: *down}, {pkg: delegate/supervisor/finished, desc: *down}]
        finished:
          files: ["**/supervisor/finished/**"]
          list-mode: lax
          allow: [delegate/supervisor/finished, delegate/supervisor/shell, delegate/supervisor/flow, delegate/supervisor/land, delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        todo:
          files: ["**/supervisor/todo/**", "**/supervisor/feed/**"]
          list-mode: lax
          deny: [{pkg: delegate/supervisor$, desc: *down}, {pkg: delegate/supervisor/remote, desc: todo connects to no host}]
        review:
          files: ["**/supervisor/review/**", "**/supervisor/shell/**", "**/supervisor/discard/**"]
          list-mode: lax
          allow: [delegate/supervisor/review, delegate/supervisor/local, delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        work:
          files: ["**/supervisor/work/**"]
          list-mode: lax
          allow: [delegate/supervisor/work, delegate/supervisor/flow, delegate/supervisor/forge, delegate/supervisor/local, delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space, delegate/supervisor/options]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        land:
          files: ["**/supervisor/land/**"]
          list-mode: lax
          allow: [delegate/supervisor/land, delegate/supervisor/forge, delegate/supervisor/local, delegate/supervisor/queue, delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        remote:
          files: ["**/supervisor/remote/**"]
          list-mode: lax
          allow: [delegate/supervisor/remote, delegate/supervisor/local, delegate/supervisor/queue, delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        local:
          files: ["**/supervisor/local/**"]
          list-mode: lax
          allow: [delegate/supervisor/local, delegate/supervisor/queue, delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        project:
          files: ["**/supervisor/project/**"]
          list-mode: lax
          allow: [delegate/supervisor/project, delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc/launch]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        forge:
          files: ["**/supervisor/forge/**"]
          list-mode: lax
          allow: [delegate/supervisor/forge, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        queue:
          files: ["**/supervisor/queue/**"]
          list-mode: lax
          allow: [delegate/supervisor/queue, delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        run:
          files: ["**/supervisor/run/**"]
          list-mode: lax
          allow: [delegate/supervisor/run, delegate/supervisor/memory, delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        memory:
          files: ["**/supervisor/memory/**"]
          list-mode: lax
          allow: [delegate/supervisor/memory, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        space:
          files: ["**/supervisor/space/**"]
          list-mode: lax
          allow: [delegate/supervisor/space, delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        options:
          files: ["**/supervisor/options/**"]
          list-mode: lax
          allow: [delegate/supervisor/options, delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        proc:
          files: ["**/supervisor/proc/**"]
          list-mode: lax
          allow: [delegate/supervisor/proc]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        mail:
          files: ["**/supervisor/flow/mail/**"]
          list-mode: lax
          allow: [delegate/supervisor/flow/mail, delegate/supervisor/flow/plan, delegate/supervisor/flow/engine]
          deny: [{pkg: delegate/supervisor/flow, desc: *down}]
        plan:
          files: ["**/supervisor/flow/plan/**"]
          list-mode: lax
          allow: [delegate/supervisor/flow/plan, delegate/supervisor/flow/engine]
          deny: [{pkg: delegate/supervisor/flow, desc: *down}]
        engine:
          files: ["**/supervisor/flow/engine/**"]
          list-mode: lax
          allow: [delegate/supervisor/flow/engine]
          deny: [{pkg: delegate/supervisor/flow, desc: *down}]
        engine-is-pure:
          files: ["**/supervisor/flow/engine/**", "!$test"]
          list-mode: strict
          allow: [cmp$, errors$, fmt$, maps$, math$, path$, slices$, strings$, time$, delegate/adapters$, delegate/contracts$,
            delegate/contracts/host$,
            delegate/journal/plaintext$, delegate/status/glob$, delegate/supervisor/flow/engine/fold$, github.com/tidwall/gjson]
          deny: [{pkg: delegate/supervisor, desc: *down}]
        gitstate:
          files: ["**/status/gitstate/**"]
          list-mode: lax
          allow: [delegate/status/gitstate]
          deny: [{pkg: delegate/status, desc: *down}]
        below-journal:
          files: ["**/journal/*/**"]
          list-mode: lax
          deny: [{pkg: delegate/journal$, desc: *down}]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
