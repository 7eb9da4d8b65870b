# Prometheus alert rules. With the Prometheus Operator, this is the spec of a PrometheusRule.
groups:
  - name: skerry
    rules:
      - alert: SkerryMemberUnreachable
        expr: skerry_member_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The hub has lost touch with {{ $labels.member }}. Run "skerry doctor" there.'
      - alert: SkerryHubUnreachable
        expr: skerry_hub_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'This edge cannot reach its hub. Its workloads go on. "skerry doctor" gives the cause.'
      - alert: SkerryFederatedObjectsNotReady
        expr: skerry_federated_objects{ready="false"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'Some {{ $labels.kind }} objects are not ready. "skerry status" gives the causes.'
      - alert: SkerryRolloutHalted
        expr: skerry_rollout_halted == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'The rollout of {{ $labels.object }} has halted. Revert or correct it.'
      - alert: SkerryTunnelDown
        expr: skerry_tunnel_connected == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'The tunnel to {{ $labels.peer }} is down. "skerry doctor" gives the cause.'
      - alert: SkerryAddressRequestsWaiting
        expr: skerry_address_requests_waiting > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Requests for public addresses are waiting. "skerry status" on the hub says for what.'
      - alert: SkerryPackNotReady
        expr: skerry_pack_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The pack {{ $labels.pack }} is not ready. Its Ready condition gives the cause.'
      - alert: SkerryGameNotReady
        expr: skerry_minecraft_ready == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.object }} is not ready. Its Ready condition gives the cause.'
      - alert: SkerryBackupFailed
        expr: skerry_backup_failed == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'The last run of the backup {{ $labels.object }} has failed.'
      - alert: SkerryPlayersTurnedAway
        expr: sum by (route) (rate(skerry_router_connections_total{result=~"full|unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Players of {{ $labels.route }} find no server with room.'
