# Prometheus rules. docs/operating/runbook.md has an entry for each alert, and alerts_test.yaml their tests.
# Installations are told apart by the label `namespace`, if there is one.
groups:
  - name: tutelage-serving
    rules:
      - alert: TutelageRoleDown
        expr: |
          count by (namespace, role) (max_over_time(tutelage_info[1d]))
            unless count by (namespace, role) (tutelage_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} process is reporting.
      - alert: TutelageStoreDown
        expr: min by (namespace) (tutelage_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A server cannot read the store.
      - alert: TutelageCallsFailing
        expr: |
          sum by (namespace) (rate(tutelage_calls_total{code=~"INTERNAL|UNAVAILABLE|DEADLINE_EXCEEDED"}[5m]))
            / sum by (namespace) (rate(tutelage_calls_total[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail through no fault of the caller."
      - alert: TutelageUnexpectedErrors
        expr: sum by (namespace, method) (increase(tutelage_calls_total{code="INTERNAL"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.method }} failed unexpectedly."
      - alert: TutelageOverLimits
        expr: |
          sum by (namespace) (rate(tutelage_calls_total{code="RESOURCE_EXHAUSTED"}[5m]))
            / sum by (namespace) (rate(tutelage_calls_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls meet a limit or a full store."
      - alert: TutelageKeysRefused
        expr: |
          sum by (namespace) (rate(tutelage_calls_total{code=~"UNAUTHENTICATED|PERMISSION_DENIED"}[5m]))
            / sum by (namespace) (rate(tutelage_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are refused for their key."
      - alert: TutelageSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, method, le) (
            rate(tutelage_call_seconds_bucket{method=~"Step|NextAction|RecordEvent"}[5m])
          )) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One {{ $labels.method }} in 100 takes over 250 ms.
      - alert: TutelageReplayingTooMuch
        expr: |
          sum by (namespace) (rate(tutelage_replayed_events_total[15m])) > 1000
            > 20 * sum by (namespace) (rate(tutelage_events_total{result="recorded"}[15m]))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Over 20 events are replayed for each that is recorded.
      - alert: TutelageCorruptBeliefs
        expr: sum by (namespace) (increase(tutelage_replays_total{cause="corrupt"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A cached belief failed its checksum, and was rebuilt.

  - name: tutelage-refits
    rules:
      - alert: TutelageRefitsWaiting
        expr: max by (namespace) (tutelage_refit_queue_age_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A refit has waited over 30 minutes for a worker.
      - alert: TutelageRefitStuck
        expr: max by (namespace) (tutelage_refit_silence_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A running refit has been silent for 30 minutes.
      - alert: TutelageRefitFailed
        expr: max by (namespace, tenant, course) (tutelage_last_refit_failed) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The last refit of {{ $labels.course }} failed.
      - alert: TutelageSweepOverdue
        expr: time() - max by (namespace) (tutelage_next_sweep_timestamp_seconds > 0) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The scheduler is not queueing sweeps.

  - name: tutelage-predictions
    interval: 2m
    rules:
      # With fewer answers than this, chance alone would move the means below too much.
      - record: course:tutelage_sampled_answers:increase6h
        expr: sum by (namespace, tenant, course) (increase(tutelage_sampled_answers_total[6h])) >= 1000
      - record: course:tutelage_log_loss:mean6h
        expr: |
          sum by (namespace, tenant, course) (increase(tutelage_sampled_log_loss_total[6h]))
            / course:tutelage_sampled_answers:increase6h
      - record: course:tutelage_correct:mean6h
        expr: |
          sum by (namespace, tenant, course) (increase(tutelage_sampled_correct_total[6h]))
            / course:tutelage_sampled_answers:increase6h
      # The right side is the log loss of always predicting the share that was right.
      - alert: TutelagePredictionsPoor
        expr: |
          course:tutelage_log_loss:mean6h > -1.05 * (
            course:tutelage_correct:mean6h * ln(course:tutelage_correct:mean6h)
              + (1 - course:tutelage_correct:mean6h) * ln(1 - course:tutelage_correct:mean6h)
          )
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The model of {{ $labels.course }} predicts worse than a constant would.
      - alert: TutelagePredictionsWorse
        expr: |
          course:tutelage_log_loss:mean6h
            > 1.15 * avg_over_time(course:tutelage_log_loss:mean6h[7d] offset 6h)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The log loss of {{ $labels.course }} is 15% above its week's mean.
