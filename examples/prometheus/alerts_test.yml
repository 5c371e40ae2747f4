# Twenty minutes of health, in which nothing fires, and then twenty in which everything does.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: up{job="tidemark",instance="a"}
        values: 1x20 0x20
      - series: tidemark_active_controller{job="tidemark"}
        values: 1x20 0x20
      - series: tidemark_offline_partitions{job="tidemark"}
        values: 0x20 2x20
      - series: tidemark_under_min_isr_partitions{job="tidemark"}
        values: 0x20 3x20
      - series: tidemark_under_replicated_partitions{job="tidemark"}
        values: 0x20 4x20
      - series: tidemark_elections_total{job="tidemark",kind="unclean"}
        values: 0x35 1x5
      - series: tidemark_isr_shrinks_total{job="tidemark"}
        values: 0x20 1+1x20
      - series: tidemark_disk_size_bytes{instance="a",directory="/data"}
        values: 100x40
      - series: tidemark_disk_free_bytes{instance="a",directory="/data"}
        values: 50x20 5x20
      - series: tidemark_request_duration_seconds_bucket{instance="a",api="Produce",le="0.1"}
        values: 0+10x20 200x20
      - series: tidemark_request_duration_seconds_bucket{instance="a",api="Produce",le="1"}
        values: 0+10x40
      - series: tidemark_request_duration_seconds_bucket{instance="a",api="Produce",le="+Inf"}
        values: 0+10x40
      - series: tidemark_group_lag_records{group="g",topic="t"}
        values: 20000x20 21000+1000x20
      - series: tidemark_oldest_transaction_age_seconds{job="tidemark"}
        values: 30x20 60+60x20
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[20m])
        eval_time: 20m
        exp_samples: []
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 40m
        exp_samples: [{ labels: "{}", value: 11 }]
    alert_rule_test:
      - alertname: TidemarkPartitionsOffline
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: tidemark, severity: critical }
            exp_annotations: { summary: 2 partitions have no leader }
