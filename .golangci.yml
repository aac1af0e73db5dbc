version: "2"

run:
  build-tags: [failpoints, install, live, node, soak, sshd]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    # Unchecked Close, Remove and Fprint calls; durable writes check their own.
    presets: [std-error-handling]
  settings:
    # Imports point only down the list in docs/architecture.md. Each layer names
    # the layers below it; "$" ends an exact package path.
    depguard:
      rules:
        cmd:
          files: ["**/cmd/**/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/cmd/, delegate/supervisor$, delegate/supervisor/flow$, delegate/supervisor/remote$, delegate/supervisor/run$, delegate/supervisor/space$, delegate/status$, delegate/status/gitstate$, delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        supervisor:
          files: ["**/supervisor/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/supervisor$, delegate/supervisor/flow$, delegate/supervisor/remote$, delegate/supervisor/run$, delegate/supervisor/space$, delegate/status$, delegate/status/gitstate$, delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        supervisor-flow:
          files: ["**/supervisor/flow/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/supervisor/flow$, delegate/supervisor/remote$, delegate/supervisor/run$, delegate/supervisor/space$, delegate/status$, delegate/status/gitstate$, delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        supervisor-remote:
          files: ["**/supervisor/remote/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/supervisor/remote$, delegate/supervisor/run$, delegate/supervisor/space$, delegate/status$, delegate/status/gitstate$, delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        supervisor-run:
          files: ["**/supervisor/run/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/supervisor/run$, delegate/supervisor/space$, delegate/status$, delegate/status/gitstate$, delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        supervisor-space:
          files: ["**/supervisor/space/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/supervisor/space$, delegate/status$, delegate/status/gitstate$, delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        status:
          files: ["**/status/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/status$, delegate/status/gitstate$, delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        status-gitstate:
          files: ["**/status/gitstate/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/status/gitstate$, delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        adapters:
          files: ["**/adapters/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/adapters$, delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        journal:
          files: ["**/journal/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/journal$, delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        journal-logs:
          files: ["**/journal/logs/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/journal/logs$, delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        supervisor-proc:
          files: ["**/supervisor/proc/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/supervisor/proc$, delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]
        contracts:
          files: ["**/contracts/*.go", "!**/test/**"]
          list-mode: lax
          allow: [delegate/contracts$]
          deny: [{pkg: delegate, desc: imports point only down the layout}]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
