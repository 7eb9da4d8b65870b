# Each alert is silent for an hour of health, and fires within the hour of its fault that follows.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series: [{series: 'skerry_member_ready{member="shop"}', values: 1x60 0x60}]
    alert_rule_test:
      - {alertname: SkerryMemberUnreachable, eval_time: 60m}
      - alertname: SkerryMemberUnreachable
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning, member: "shop"}
            exp_annotations: {summary: 'The hub has lost touch with shop. Run "skerry doctor" there.'}
  - interval: 1m
    input_series: [{series: 'skerry_hub_connected', values: 1x60 0x60}]
    alert_rule_test:
      - {alertname: SkerryHubUnreachable, eval_time: 60m}
      - alertname: SkerryHubUnreachable
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 'This edge cannot reach its hub. Its workloads go on. "skerry doctor" gives the cause.'}
  - interval: 1m
    input_series: [{series: 'skerry_federated_objects{kind="FederatedSecret",ready="false"}', values: 0x60 2x60}]
    alert_rule_test:
      - {alertname: SkerryFederatedObjectsNotReady, eval_time: 60m}
      - alertname: SkerryFederatedObjectsNotReady
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning, kind: "FederatedSecret", ready: "false"}
            exp_annotations: {summary: 'Some FederatedSecret objects are not ready. "skerry status" gives the causes.'}
  - interval: 1m
    input_series: [{series: 'skerry_rollout_halted{object="games/lobby"}', values: _x60 1x60}]
    alert_rule_test:
      - {alertname: SkerryRolloutHalted, eval_time: 60m}
      - alertname: SkerryRolloutHalted
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning, object: "games/lobby"}
            exp_annotations: {summary: 'The rollout of games/lobby has halted. Revert or correct it.'}
  - interval: 1m
    input_series: [{series: 'skerry_tunnel_connected{peer="shop"}', values: 1x60 0x60}]
    alert_rule_test:
      - {alertname: SkerryTunnelDown, eval_time: 60m}
      - alertname: SkerryTunnelDown
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: critical, peer: "shop"}
            exp_annotations: {summary: 'The tunnel to shop is down. "skerry doctor" gives the cause.'}
  - interval: 1m
    input_series: [{series: 'skerry_address_requests_waiting', values: 0x60 3x60}]
    alert_rule_test:
      - {alertname: SkerryAddressRequestsWaiting, eval_time: 60m}
      - alertname: SkerryAddressRequestsWaiting
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 'Requests for public addresses are waiting. "skerry status" on the hub says for what.'}
  - interval: 1m
    input_series: [{series: 'skerry_pack_ready{pack="arena"}', values: 1x60 0x60}]
    alert_rule_test:
      - {alertname: SkerryPackNotReady, eval_time: 60m}
      - alertname: SkerryPackNotReady
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning, pack: "arena"}
            exp_annotations: {summary: 'The pack arena is not ready. Its Ready condition gives the cause.'}
  - interval: 1m
    input_series: [{series: 'skerry_minecraft_ready{object="games/lobby"}', values: 1x60 0x60}]
    alert_rule_test:
      - {alertname: SkerryGameNotReady, eval_time: 60m}
      - alertname: SkerryGameNotReady
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning, object: "games/lobby"}
            exp_annotations: {summary: 'games/lobby is not ready. Its Ready condition gives the cause.'}
  - interval: 1m
    input_series: [{series: 'skerry_backup_failed{object="games/nightly"}', values: 0x60 1x60}]
    alert_rule_test:
      - {alertname: SkerryBackupFailed, eval_time: 60m}
      - alertname: SkerryBackupFailed
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: critical, object: "games/nightly"}
            exp_annotations: {summary: 'The last run of the backup games/nightly has failed.'}
  - interval: 1m
    input_series: [{series: 'skerry_router_connections_total{route="lobby",result="full"}', values: 0x60 0+1x60}]
    alert_rule_test:
      - {alertname: SkerryPlayersTurnedAway, eval_time: 60m}
      - alertname: SkerryPlayersTurnedAway
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning, route: "lobby"}
            exp_annotations: {summary: 'Players of lobby find no server with room.'}
