version: "2"
run:
  build-tags: [e2e, bench, corpus]
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # The import rules of docs/architecture.md. Tests may import anything.
    depguard:
      rules:
        api:
          files: ['${base-path}/api/**', '${base-path}/internal/lenient/**', '${base-path}/internal/version/**', '!$test']
          list-mode: lax
          deny: &own
            - {pkg: skerry.dev/skerry/, desc: 'see the import rules in docs/architecture.md'}
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/internal/lenient
        netutil:
          files: ['${base-path}/internal/netutil/**', '!$test']
          list-mode: lax
          deny: *own
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/internal/lenient
            - skerry.dev/skerry/internal/netutil/
            - skerry.dev/skerry/internal/version
        kube:
          files: ['${base-path}/internal/kube/**', '!$test']
          list-mode: lax
          deny: *own
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/internal/kube/
            - skerry.dev/skerry/internal/lenient
            - skerry.dev/skerry/internal/version
        packs:
          files: ['${base-path}/internal/packs/**', '!$test']
          list-mode: lax
          deny: *own
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/internal/kube/
            - skerry.dev/skerry/internal/lenient
            - skerry.dev/skerry/internal/netutil/
            - skerry.dev/skerry/internal/packs/
            - skerry.dev/skerry/internal/version
        fleet:
          files: ['${base-path}/internal/fleet/**', '!$test']
          list-mode: lax
          deny: *own
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/deploy
            - skerry.dev/skerry/internal/fleet/
            - skerry.dev/skerry/internal/kube/
            - skerry.dev/skerry/internal/lenient
            - skerry.dev/skerry/internal/netutil/
            - skerry.dev/skerry/internal/version
        tunnel:
          files: ['${base-path}/internal/tunnel/**', '!$test']
          list-mode: lax
          deny: *own
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/internal/fleet/
            - skerry.dev/skerry/internal/kube/
            - skerry.dev/skerry/internal/lenient
            - skerry.dev/skerry/internal/netutil/
            - skerry.dev/skerry/internal/packs/
            - skerry.dev/skerry/internal/tunnel/
            - skerry.dev/skerry/internal/version
        addresses:
          files: ['${base-path}/internal/addresses/**', '!$test']
          list-mode: lax
          deny: *own
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/internal/addresses/
            - skerry.dev/skerry/internal/fleet/
            - skerry.dev/skerry/internal/kube/
            - skerry.dev/skerry/internal/lenient
            - skerry.dev/skerry/internal/netutil/
            - skerry.dev/skerry/internal/tunnel/
            - skerry.dev/skerry/internal/version
        minecraft:
          files: ['${base-path}/internal/minecraft/**', '!$test']
          list-mode: lax
          deny: *own
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/internal/fleet/
            - skerry.dev/skerry/internal/kube/
            - skerry.dev/skerry/internal/lenient
            - skerry.dev/skerry/internal/minecraft/
            - skerry.dev/skerry/internal/netutil/
            - skerry.dev/skerry/internal/tunnel/
            - skerry.dev/skerry/internal/version
        controllers:
          files: ['${base-path}/controllers/**', '!$test']
          list-mode: lax
          deny: *own
          allow:
            - skerry.dev/skerry/api/
            - skerry.dev/skerry/internal/addresses/
            - skerry.dev/skerry/internal/fleet/
            - skerry.dev/skerry/internal/kube/
            - skerry.dev/skerry/internal/lenient
            - skerry.dev/skerry/internal/minecraft/
            - skerry.dev/skerry/internal/netutil/
            - skerry.dev/skerry/internal/packs/
            - skerry.dev/skerry/internal/tunnel/
            - skerry.dev/skerry/internal/version
    errcheck:
      exclude-functions:
        # A failed close of something that is only read, or is being given up, changes nothing.
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (net.Conn).Close
        - (*crypto/tls.Conn).Close
        - (skerry.dev/skerry/internal/netutil/relay.Conn).Close
        - (net.Listener).Close
        - (net.PacketConn).Close
        - (*io.PipeReader).Close
        - (*io.PipeWriter).Close
        - (*os.File).Close
        - (io/fs.File).Close
        - (*os.Root).Close
        - (*net/http.Server).Close
        # Progress and messages for a person.
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      forbid:
        - {pattern: 'NewControllerManagedBy$', msg: 'use setup.Controller, which bounds the wait after failures'}
    revive:
      enable-default-rules: true
      rules:
        # A reconciler is named after its kind, as in minecraft.MinecraftServerReconciler.
        - name: exported
          arguments: [disable-stuttering-check]
        - name: dot-imports
          arguments: [{allowed-packages: [skerry.dev/skerry/test/labtest]}]
    staticcheck:
      dot-import-whitelist: [skerry.dev/skerry/test/labtest]
    nolintlint:
      require-explanation: true
      require-specific: true
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [skerry.dev/skerry]
