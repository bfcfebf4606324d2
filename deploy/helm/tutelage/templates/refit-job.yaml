{{- with .Values.refitJob }}
{{- if .enabled }}
{{- if and $.Values.auth.enabled (not .apiKeySecret) }}
{{- fail "refitJob.apiKeySecret must name a Secret whose api-key has the fit scope" }}
{{- end }}
{{- $whole := list $ "refit" . }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "tutelage.metadata" (list $ "refit") | nindent 2 }}
spec:
  schedule: {{ quote .schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0  # a refit is already tried again by the workers
      activeDeadlineSeconds: {{ add .maxWait 300 }}
      template:
        {{- include "tutelage.pod" $whole | nindent 8 }}
          restartPolicy: Never
          containers:
            {{- range $number, $course := .courses }}
            - name: refit-{{ $number }}
              command: [tutelage, refit, --wait, --json, --, {{ replace "$" "$$" $course | quote }}]
              {{- include "tutelage.container" $whole | nindent 14 }}
              env:
                {{- include "tutelage.env" $whole | trim | nindent 16 }}
            {{- end }}
{{- end }}
{{- end }}
