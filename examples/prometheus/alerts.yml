# Example rules for nodes scraped as job="tidemark". alerts_test.yml checks them.
groups:
  - name: tidemark
    rules:
      - alert: TidemarkNodeDown
        expr: up{job="tidemark"} == 0
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} does not answer" }
      - alert: TidemarkNoController
        expr: sum by (job) (tidemark_active_controller) == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "No controller: a failed leader cannot be replaced" }
      - alert: TidemarkPartitionsOffline
        expr: max by (job) (tidemark_offline_partitions) > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $value }} partitions have no leader" }
      - alert: TidemarkUnderMinIsr
        expr: sum by (job) (tidemark_under_min_isr_partitions) > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $value }} partitions refuse acks=all" }
      - alert: TidemarkUnderReplicated
        expr: sum by (job) (tidemark_under_replicated_partitions) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} partitions have a replica out of sync" }
      - alert: TidemarkUncleanElection
        expr: sum by (job) (increase(tidemark_elections_total{kind="unclean"}[10m])) > 0
        labels: { severity: critical }
        annotations: { summary: "An unclean election may have lost acknowledged records" }
      - alert: TidemarkIsrFlapping
        expr: sum by (job) (rate(tidemark_isr_shrinks_total[2m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Replicas keep leaving the ISR" }
      - alert: TidemarkDiskNearlyFull
        expr: tidemark_disk_free_bytes / tidemark_disk_size_bytes < 0.1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Under 10% is free in {{ $labels.directory }} on {{ $labels.instance }}" }
      - alert: TidemarkSlowWrites
        expr: >
          histogram_quantile(0.99, sum by (instance, le)
            (rate(tidemark_request_duration_seconds_bucket{api="Produce"}[5m]))) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "One write in a hundred takes over 0.5 s on {{ $labels.instance }}" }
      - alert: TidemarkGroupFallingBehind
        expr: >
          sum by (group, topic) (tidemark_group_lag_records) > 10000
          and sum by (group, topic) (deriv(tidemark_group_lag_records[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Group {{ $labels.group }} is falling behind on {{ $labels.topic }}" }
      - alert: TidemarkLongTransaction
        expr: max by (job) (tidemark_oldest_transaction_age_seconds) > 300
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "A transaction has held read_committed consumers back for {{ $value }} s" }
