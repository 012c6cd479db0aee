version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - sqlclosecheck
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    # A package imports only those above it in docs/architecture.md.
    depguard:
      rules:
        proc:
          list-mode: lax
          files: ["**/internal/proc/**", "!$test"]
          deny: &rest
            - pkg: github.com/sluice/sluice/internal/
              desc: it is below this package in the order
        rewrite:
          list-mode: lax
          files: ["**/internal/rewrite/**", "!$test"]
          deny: *rest
          allow: [&proc "github.com/sluice/sluice/internal/proc$"]
        visible:
          list-mode: lax
          files: ["**/internal/visible/**", "!$test"]
          deny: *rest
          allow: [*proc, &rewrite "github.com/sluice/sluice/internal/rewrite$"]
        wire:
          list-mode: lax
          files: ["**/internal/wire/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, &visible "github.com/sluice/sluice/internal/visible$"]
        risk:
          list-mode: lax
          files: ["**/internal/risk/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, &wire "github.com/sluice/sluice/internal/wire$"]
        secret:
          list-mode: lax
          files: ["**/internal/secret/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, &risk "github.com/sluice/sluice/internal/risk$"]
        quota:
          list-mode: lax
          files: ["**/internal/quota/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, &secret "github.com/sluice/sluice/internal/secret$"]
        policy:
          list-mode: lax
          files: ["**/internal/policy/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, &quota "github.com/sluice/sluice/internal/quota$"]
        draft:
          list-mode: lax
          files: ["**/internal/draft/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, &policy "github.com/sluice/sluice/internal/policy$"]
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, &draft "github.com/sluice/sluice/internal/draft$"]
        transport:
          list-mode: lax
          files: ["**/internal/transport/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, &store "github.com/sluice/sluice/internal/store$"]
        identity:
          list-mode: lax
          files: ["**/internal/identity/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, &transport "github.com/sluice/sluice/internal/transport$"]
        oauth:
          list-mode: lax
          files: ["**/internal/oauth/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, &identity "github.com/sluice/sluice/internal/identity$"]
        oidc:
          list-mode: lax
          files: ["**/internal/oidc/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, &oauth "github.com/sluice/sluice/internal/oauth$"]
        notice:
          list-mode: lax
          files: ["**/internal/notice/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, &oidc "github.com/sluice/sluice/internal/oidc$"]
        gate:
          list-mode: lax
          files: ["**/internal/gate/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, &notice "github.com/sluice/sluice/internal/notice$"]
        bridge:
          list-mode: lax
          files: ["**/internal/bridge/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, &gate "github.com/sluice/sluice/internal/gate$"]
        merge:
          list-mode: lax
          files: ["**/internal/merge/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, &bridge "github.com/sluice/sluice/internal/bridge$"]
        metrics:
          list-mode: lax
          files: ["**/internal/metrics/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, &merge "github.com/sluice/sluice/internal/merge$"]
        hub:
          list-mode: lax
          files: ["**/internal/hub/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, &metrics "github.com/sluice/sluice/internal/metrics$"]
        scan:
          list-mode: lax
          files: ["**/internal/scan/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, &hub "github.com/sluice/sluice/internal/hub$"]
        caller:
          list-mode: lax
          files: ["**/internal/caller/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, *hub, &scan "github.com/sluice/sluice/internal/scan$"]
        site:
          list-mode: lax
          files: ["**/internal/site/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, *hub, *scan, &caller "github.com/sluice/sluice/internal/caller$"]
        workbench:
          list-mode: lax
          files: ["**/internal/workbench/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, *hub, *scan, *caller, &site "github.com/sluice/sluice/internal/site$"]
        clients:
          list-mode: lax
          files: ["**/internal/clients/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, *hub, *scan, *caller, *site, &workbench "github.com/sluice/sluice/internal/workbench$"]
        admin:
          list-mode: lax
          files: ["**/internal/admin/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, *hub, *scan, *caller, *site, *workbench, &clients "github.com/sluice/sluice/internal/clients$"]
        api:
          list-mode: lax
          files: ["**/internal/api/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, *hub, *scan, *caller, *site, *workbench, *clients, &admin "github.com/sluice/sluice/internal/admin$"]
        console:
          list-mode: lax
          files: ["**/internal/console/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, *hub, *scan, *caller, *site, *workbench, *clients, *admin, &api "github.com/sluice/sluice/internal/api$"]
        gateway:
          list-mode: lax
          files: ["**/internal/gateway/**", "!$test"]
          deny: *rest
          allow: [*proc, *rewrite, *visible, *wire, *risk, *secret, *quota, *policy, *draft, *store, *transport, *identity, *oauth, *oidc, *notice, *gate, *bridge, *merge, *metrics, *hub, *scan, *caller, *site, *workbench, *clients, *admin, *api, &console "github.com/sluice/sluice/internal/console$"]
        debugger:
          list-mode: lax
          files: ["**/internal/debugger/**", "!$test"]
          deny: *rest
          allow: [*proc, github.com/sluice/sluice/internal/debugger/]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sluice/sluice]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
