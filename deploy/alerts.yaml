# Example Prometheus rules. docs/operate/monitoring.md describes each metric. Change the thresholds to suit your traffic,
# and the scrape job's name if it is not "peerlens".
#
# Every server gives the same value for a gauge that comes from the control database, hence max and not sum.
groups:
  - name: peerlens-serving
    rules:
      - alert: PeerlensServerDown
        expr: up{job="peerlens"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
      - alert: PeerlensNoServer
        expr: absent(peerlens_control_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server reports any metrics.
      - alert: PeerlensControlDatabaseDown
        expr: peerlens_control_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the control database, so it takes no events and answers no questions."
      - alert: PeerlensPlacementDown
        expr: min by (placement) (peerlens_placement_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Placement {{ $labels.placement }} does not answer at least one server."
      - alert: PeerlensRequestsFail
        expr: |
          sum by (route) (rate(peerlens_http_request_seconds_count{status=~"5.."}[5m]))
            / sum by (route) (rate(peerlens_http_request_seconds_count{status=~"[235].."}[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.route }} fail."
      - alert: PeerlensCaptureSlow
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(peerlens_http_request_seconds_bucket{route=~"/v1/(events|batch|track)", status=~"2.."}[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The p95 of capture is {{ $value | humanizeDuration }}."
      - alert: PeerlensQuestionsSlow
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(peerlens_query_seconds_bucket{action="query"}[10m]))) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The p95 of questions is {{ $value | humanizeDuration }}."
      - alert: PeerlensCertificateExpires
        expr: (peerlens_tls_expiry_timestamp_seconds > 0) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has less than 14 days left."

  - name: peerlens-pipeline
    rules:
      - alert: PeerlensLoaderBehind
        expr: max by (placement) (peerlens_loader_backlog_age_seconds) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Events have waited {{ $value | humanizeDuration }} for the loader of {{ $labels.placement }}."
      - alert: PeerlensEventsRejected
        expr: |
          sum(rate(peerlens_events_rejected_total[15m]))
            / (sum(rate(peerlens_events_rejected_total[15m])) + sum(rate(peerlens_events_accepted_total[15m]))) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of events are rejected. The Pipeline page gives the reasons."
      - alert: PeerlensJobFailing
        expr: sum by (name) (increase(peerlens_job_failures_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The job {{ $labels.name }} keeps failing. The log event job.failed says why."
      - alert: PeerlensMoveBlocksTenant
        expr: max(peerlens_move_age_seconds{stage="copying"}) > 1800
        labels: {severity: critical}
        annotations:
          summary: "A tenant has taken no events for {{ $value | humanizeDuration }}, because it is still being copied."
      - alert: PeerlensMoveUnfinished
        expr: max by (stage) (peerlens_move_age_seconds{stage!="copying"}) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "A move is still {{ $labels.stage }}, so a tenant's rows remain on a disk that it has left."
      - alert: PeerlensRollupsBehind
        expr: max(peerlens_rollup_backlog_age_seconds) > 48 * 3600
        labels: {severity: warning}
        annotations:
          summary: Gold is more than two days behind, which slows first views.
      - alert: PeerlensWebhooksFail
        expr: |
          sum(rate(peerlens_webhook_attempts_total{outcome="failed"}[30m])) / sum(rate(peerlens_webhook_attempts_total[30m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most webhook attempts fail. Check that the servers can reach the internet.
      - alert: PeerlensWebhookBatchDropped
        expr: sum(increase(peerlens_webhook_dropped_batches_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: A webhook batch was given up. The log event webhook.batch.dropped names the tenant.

  - name: peerlens-privacy
    rules:
      - alert: PeerlensIsolationBreached
        expr: max by (placement) (peerlens_isolation_breached) == 1
        labels: {severity: critical}
        annotations:
          summary: "One tenant could read another's events at {{ $labels.placement }}."
      - alert: PeerlensIsolationUnchecked
        expr: time() - max by (placement) (peerlens_isolation_last_check_timestamp_seconds) > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The isolation check has reached no verdict at {{ $labels.placement }} for an hour."
      - alert: PeerlensEventsLost
        expr: max(peerlens_damage_events{status="lost"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Damage has taken events that no repair could bring back. Run 'peerlens damage list'."
      - alert: PeerlensDamageUnrepaired
        expr: max(peerlens_damage_open_parts) > 0 or max(peerlens_damage_events{status="repairing"}) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Damage to the warehouse has not been repaired for 15 minutes. Run 'peerlens damage list'."
      - alert: PeerlensDamageUnchecked
        expr: time() - max(peerlens_damage_last_check_timestamp_seconds) > 6 * 3600
        for: 2d
        labels: {severity: warning}
        annotations:
          summary: "No check for damage has ended for two days."
      - alert: PeerlensColdStorageDown
        expr: max by (placement) (peerlens_cold_down) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Cold months cannot be read, and erasures wait. Run 'peerlens cold status'."
      - alert: PeerlensColdMovesFail
        expr: max by (placement) (peerlens_cold_move_failing) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Old months are not reaching cold storage. Run 'peerlens cold status'."
      - alert: PeerlensRetentionLate
        expr: time() - max by (placement) (peerlens_retention_last_run_timestamp_seconds) > 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Retention has not finished a run at {{ $labels.placement }} for a day."
      - alert: PeerlensRewriteUnfinished
        expr: max(peerlens_rewrite_age_seconds) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "A change to stored events, such as re-masking, has been open for {{ $value | humanizeDuration }}."

  - name: peerlens-platform
    rules:
      - alert: PeerlensFeedStopped
        expr: sum(increase(peerlens_feed_failures_total[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The platform's topic cannot be read, or its records stored. The log events that start with feed. give the cause.
      - alert: PeerlensMailWaits
        expr: sum(increase(peerlens_mails_total{outcome!="sent"}[30m])) > 0 and sum(increase(peerlens_mails_total{outcome="sent"}[30m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No e-mail gets through. The log events mail.deferred and mail.dropped give the cause.

  # These are about your platform's services, and not about Peerlens. See docs/operate/service-levels.md.
  - name: platform-service-levels
    rules:
      - alert: PlatformBudgetBurning
        expr: max by (level) (peerlens_platform_level_alert{alert="burning"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "The service level {{ $labels.level }} is burning its error budget fast."
      - alert: PlatformBudgetSpent
        expr: max by (level) (peerlens_platform_level_alert{alert="spent"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "The service level {{ $labels.level }} has spent its error budget of the last 30 days."
      - alert: PlatformLevelSilent
        expr: |
          max by (level) (peerlens_platform_level_measurements{window="6h"}) == 0
            and max by (level) (peerlens_platform_level_measurements{window="30d"}) > 7200
        labels: {severity: warning}
        annotations:
          summary: "The service level {{ $labels.level }} averages over 10 measurements an hour, and has had none for 6 hours."
      - alert: PlatformMeasurementsRefused
        expr: max(peerlens_platform_level_alert{alert="refusing"}) == 1
        labels: {severity: critical}
        annotations:
          summary: The service levels' tenant is at its cap or suspended, so their figures and alerts miss what happens now.
      - alert: PlatformLevelsUnchecked
        expr: time() - (max(peerlens_platform_level_last_check_timestamp_seconds) > 0) > 900
        labels: {severity: warning}
        annotations:
          summary: The service levels have not been checked for 15 minutes, so their alerts are out of date.

  - name: peerlens-payments
    rules:
      - alert: PeerlensOverageHeld
        expr: max by (reason) (peerlens_overage_held_events) > 0
        labels: {severity: warning}
        annotations:
          summary: "Stripe may not have billed {{ $value | humanize }} events of overage ({{ $labels.reason }}). The page Held overage lists them."

  # These have data only with --kafka.
  - name: peerlens-kafka
    rules:
      - alert: PeerlensBufferLostEvents
        expr: sum(increase(peerlens_buffer_lost_events_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka lost acknowledged events. The log event buffer.batch.lost names the project.
      - alert: PeerlensBufferWaiting
        expr: max by (placement) (peerlens_buffered_age_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: "Events have waited in Kafka for {{ $labels.placement }} for {{ $value | humanizeDuration }}, and its topic grows."
      - alert: PeerlensBufferUnusable
        expr: min by (placement) (peerlens_buffer_usable) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A server writes {{ $labels.placement }} without Kafka, so an outage of the warehouse would stop its ingest."
