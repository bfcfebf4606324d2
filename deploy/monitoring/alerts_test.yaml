# promtool test rules alerts_test.yaml
# In each test the namespace `bad` must alert, and `good`, which comes close, must not.
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: a role with no process left, but not one that was replaced
    interval: 1m
    input_series:
      - {series: 'tutelage_info{namespace="bad", role="policy", pod="a"}', values: 1x5 stale}
      - {series: 'tutelage_info{namespace="bad", role="worker", pod="b"}', values: 1x20}
      - {series: 'tutelage_info{namespace="good", role="policy", pod="a"}', values: 1x5 stale}
      - {series: 'tutelage_info{namespace="good", role="policy", pod="b"}', values: _x8 1x12}
    alert_rule_test:
      - {eval_time: 10m, alertname: TutelageRoleDown}
      - eval_time: 15m
        alertname: TutelageRoleDown
        exp_alerts:
          - exp_labels: {namespace: bad, role: policy, severity: critical}
            exp_annotations: {summary: No policy process is reporting.}

  - name: one replica without the store, but not a failover
    interval: 1m
    input_series:
      - {series: 'tutelage_store_up{namespace="bad", pod="a"}', values: 1x10}
      - {series: 'tutelage_store_up{namespace="bad", pod="b"}', values: 1 0x9}
      - {series: 'tutelage_store_up{namespace="good"}', values: 1x9 0}
    alert_rule_test:
      - eval_time: 10m
        alertname: TutelageStoreDown
        exp_alerts:
          - exp_labels: {namespace: bad, severity: critical}
            exp_annotations: {summary: A server cannot read the store.}

  - name: failed and refused calls, but not the caller's mistakes or one bad minute
    interval: 1m
    input_series:
      - {series: 'tutelage_calls_total{namespace="bad", method="Step", code="OK"}', values: 0+850x20}
      - {series: 'tutelage_calls_total{namespace="bad", method="Step", code="UNAVAILABLE"}', values: 0+20x20}
      - {series: 'tutelage_calls_total{namespace="bad", method="Step", code="RESOURCE_EXHAUSTED"}', values: 0+30x20}
      - {series: 'tutelage_calls_total{namespace="bad", method="Step", code="UNAUTHENTICATED"}', values: 0+100x20}
      - {series: 'tutelage_calls_total{namespace="good", method="Step", code="OK"}', values: 0+500x20}
      - {series: 'tutelage_calls_total{namespace="good", method="Step", code="NOT_FOUND"}', values: 0+455x20}
      - {series: 'tutelage_calls_total{namespace="good", method="Step", code="UNAVAILABLE"}', values: 0x11 900x8}
      - {series: 'tutelage_calls_total{namespace="good", method="Step", code="RESOURCE_EXHAUSTED"}', values: 0+5x20}
      - {series: 'tutelage_calls_total{namespace="good", method="Step", code="PERMISSION_DENIED"}', values: 0+40x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: TutelageCallsFailing
        exp_alerts:
          - exp_labels: {namespace: bad, severity: critical}
            exp_annotations: {summary: 2% of calls fail through no fault of the caller.}
      - eval_time: 15m
        alertname: TutelageOverLimits
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations: {summary: 3% of calls meet a limit or a full store.}
      - eval_time: 15m
        alertname: TutelageKeysRefused
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations: {summary: 10% of calls are refused for their key.}

  - name: a single unexpected error or corrupt belief, but not an old one
    interval: 1m
    input_series:
      - {series: 'tutelage_calls_total{namespace="bad", method="Step", code="INTERNAL"}', values: 0x5 1x5}
      - {series: 'tutelage_calls_total{namespace="good", method="Step", code="INTERNAL"}', values: 7x10}
      - {series: 'tutelage_replays_total{namespace="bad", cause="corrupt"}', values: 0x5 1x5}
      - {series: 'tutelage_replays_total{namespace="good", cause="corrupt"}', values: 7x10}
      - {series: 'tutelage_replays_total{namespace="good", cause="release"}', values: 0+100x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: TutelageUnexpectedErrors
        exp_alerts:
          - exp_labels: {namespace: bad, method: Step, severity: warning}
            exp_annotations: {summary: Step failed unexpectedly.}
      - eval_time: 10m
        alertname: TutelageCorruptBeliefs
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations: {summary: "A cached belief failed its checksum, and was rebuilt."}

  - name: slow steps, but not long streams
    interval: 1m
    input_series:
      - {series: 'tutelage_call_seconds_bucket{namespace="bad", method="Step", le="0.25"}', values: 0+980x20}
      - {series: 'tutelage_call_seconds_bucket{namespace="bad", method="Step", le="0.5"}', values: 0+1000x20}
      - {series: 'tutelage_call_seconds_bucket{namespace="bad", method="Step", le="+Inf"}', values: 0+1000x20}
      - {series: 'tutelage_call_seconds_bucket{namespace="good", method="Step", le="0.25"}', values: 0+995x20}
      - {series: 'tutelage_call_seconds_bucket{namespace="good", method="Step", le="0.5"}', values: 0+1000x20}
      - {series: 'tutelage_call_seconds_bucket{namespace="good", method="Step", le="+Inf"}', values: 0+1000x20}
      - {series: 'tutelage_call_seconds_bucket{namespace="good", method="StreamEvents", le="10"}', values: 0x20}
      - {series: 'tutelage_call_seconds_bucket{namespace="good", method="StreamEvents", le="+Inf"}', values: 0+9x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: TutelageSlow
        exp_alerts:
          - exp_labels: {namespace: bad, method: Step, severity: warning}
            exp_annotations: {summary: One Step in 100 takes over 250 ms.}

  - name: endless replays, but not those after a promotion, nor a few
    interval: 1m
    input_series:
      - {series: 'tutelage_replayed_events_total{namespace="bad"}', values: 0+300000x90}
      - {series: 'tutelage_events_total{namespace="bad", result="recorded"}', values: 0+6000x90}
      - {series: 'tutelage_replayed_events_total{namespace="good"}', values: 0x49 0+300000x40}
      - {series: 'tutelage_events_total{namespace="good", result="recorded"}', values: 0+6000x90}
      - {series: 'tutelage_replayed_events_total{namespace="quiet"}', values: 0+3000x90}
      - {series: 'tutelage_events_total{namespace="quiet", result="recorded"}', values: 0+6x90}
      - {series: 'tutelage_replayed_events_total{namespace="busy"}', values: 0+300000x90}
      - {series: 'tutelage_events_total{namespace="busy", result="recorded"}', values: 0+60000x90}
    alert_rule_test:
      - eval_time: 90m
        alertname: TutelageReplayingTooMuch
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations: {summary: Over 20 events are replayed for each that is recorded.}

  - name: refits in trouble alert once, however many replicas say so
    interval: 1m
    input_series:
      - {series: 'tutelage_refit_queue_age_seconds{namespace="bad", pod="a"}', values: 0+60x40}
      - {series: 'tutelage_refit_queue_age_seconds{namespace="bad", pod="b"}', values: 0+60x40}
      - {series: 'tutelage_refit_queue_age_seconds{namespace="good", pod="a"}', values: 1200x40}
      - {series: 'tutelage_refit_queue_age_seconds{namespace="good", pod="b"}', values: 1200x40}
      - {series: 'tutelage_refit_silence_seconds{namespace="bad"}', values: 0+60x40}
      - {series: 'tutelage_refit_silence_seconds{namespace="good"}', values: 0+60x25 0x14}
      - {series: 'tutelage_last_refit_failed{namespace="bad", tenant="t", course="maths", pod="a"}', values: 1x40}
      - {series: 'tutelage_last_refit_failed{namespace="bad", tenant="t", course="maths", pod="b"}', values: 1x40}
      - {series: 'tutelage_last_refit_failed{namespace="good", tenant="t", course="maths"}', values: 1x30 stale}
    alert_rule_test:
      - eval_time: 40m
        alertname: TutelageRefitsWaiting
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations: {summary: A refit has waited over 30 minutes for a worker.}
      - eval_time: 40m
        alertname: TutelageRefitStuck
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations: {summary: A running refit has been silent for 30 minutes.}
      - eval_time: 40m
        alertname: TutelageRefitFailed
        exp_alerts:
          - exp_labels: {namespace: bad, tenant: t, course: maths, severity: warning}
            exp_annotations: {summary: The last refit of maths failed.}

  - name: a scheduler that is behind, but not an installation without one
    interval: 1m
    input_series:
      - {series: 'tutelage_next_sweep_timestamp_seconds{namespace="bad"}', values: 900x40}
      - {series: 'tutelage_next_sweep_timestamp_seconds{namespace="good"}', values: 900x14 1800x14 2700x10}
      - {series: 'tutelage_next_sweep_timestamp_seconds{namespace="none"}', values: 0x40}
    alert_rule_test:
      - eval_time: 40m
        alertname: TutelageSweepOverdue
        exp_alerts:
          - exp_labels: {namespace: bad, severity: warning}
            exp_annotations: {summary: The scheduler is not queueing sweeps.}

  # 70% are right, so a constant has a log loss of 0.611. After 12 hours `worse` goes from 0.4 to 0.6.
  - name: poor and worsening predictions, but not on few answers
    interval: 1h
    input_series:
      - {series: 'tutelage_sampled_answers_total{tenant="t", course="poor"}', values: 0+1000x20}
      - {series: 'tutelage_sampled_correct_total{tenant="t", course="poor"}', values: 0+700x20}
      - {series: 'tutelage_sampled_log_loss_total{tenant="t", course="poor"}', values: 0+660x20}
      - {series: 'tutelage_sampled_answers_total{tenant="t", course="worse"}', values: 0+1000x20}
      - {series: 'tutelage_sampled_correct_total{tenant="t", course="worse"}', values: 0+700x20}
      - {series: 'tutelage_sampled_log_loss_total{tenant="t", course="worse"}', values: 0+400x12 5400+600x7}
      - {series: 'tutelage_sampled_answers_total{tenant="t", course="small"}', values: 0+100x20}
      - {series: 'tutelage_sampled_correct_total{tenant="t", course="small"}', values: 0+70x20}
      - {series: 'tutelage_sampled_log_loss_total{tenant="t", course="small"}', values: 0+40x12 570+90x7}
    alert_rule_test:
      - {eval_time: 12h, alertname: TutelagePredictionsWorse}
      - eval_time: 18h
        alertname: TutelagePredictionsPoor
        exp_alerts:
          - exp_labels: {tenant: t, course: poor, severity: warning}
            exp_annotations: {summary: The model of poor predicts worse than a constant would.}
      - eval_time: 18h
        alertname: TutelagePredictionsWorse
        exp_alerts:
          - exp_labels: {tenant: t, course: worse, severity: warning}
            exp_annotations: {summary: The log loss of worse is 15% above its week's mean.}
