{{/* What every pod shares, up to its containers. Takes (list $ COMPONENT ITS-VALUES). */}}
{{- define "tutelage.pod" -}}
{{- $ := first . }}
{{- $component := index . 1 }}
{{- $own := last . }}
{{- include "tutelage.generate" $ -}}
metadata:
  labels:
    {{- include "tutelage.selector" (list $ $component) | nindent 4 }}
  annotations:
    checksum/secrets: {{ toJson $.Values.generated | sha256sum | quote }}
    {{- with $own.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  serviceAccountName: {{ include "tutelage.name" $ }}
  automountServiceAccountToken: false
  {{- /* A Service named tutelage would otherwise set TUTELAGE_PORT. */}}
  enableServiceLinks: false
  securityContext:
    {{- $fixed := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
    {{- merge $fixed $.Values.podSecurityContext | toYaml | nindent 4 }}
  {{- with $.Values.imagePullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  {{- with pick $own "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  volumes:
    - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
    {{- range $name, $secret := include "tutelage.mounted" . | fromYaml }}
    - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}, defaultMode: 288}}  # 0440
    {{- end }}
{{- end }}

{{/* The Secrets that a pod has under /etc/tutelage, by folder. */}}
{{- define "tutelage.mounted" -}}
{{- $ := first . }}
{{- if $.Values.tls.enabled }}
tls: {{ include "tutelage.secret" (list $ "tls") | quote }}
{{- end }}
{{- if and $.Values.externalRedis.tlsSecret (has (index . 1) (list "learner-state" "worker" "scheduler")) }}
redis: {{ quote $.Values.externalRedis.tlsSecret }}
{{- end }}
{{- end }}

{{/* What every container shares. It takes the same, and ends in the list of mounts. */}}
{{- define "tutelage.container" -}}
{{- $ := first . -}}
{{- if eq (index . 1) "redis" -}}
image: {{ quote $.Values.redis.image }}
{{- else -}}
image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
imagePullPolicy: {{ $.Values.image.pullPolicy }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson (last .).resources }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- range $name, $_ := include "tutelage.mounted" . | fromYaml }}
  - {name: {{ $name }}, mountPath: /etc/tutelage/{{ $name }}, readOnly: true}
  {{- end }}
{{- end }}
