{{/* Short enough that the longest suffix still fits a CronJob's or a StatefulSet's name. */}}
{{- define "tutelage.name" -}}
{{- $name := contains "tutelage" .Release.Name | ternary .Release.Name (print .Release.Name "-tutelage") }}
{{- if gt (len $name) 44 }}
{{- $name = print (trunc 37 $name) "-" (sha256sum $name | trunc 6) }}
{{- end }}
{{- $name }}
{{- end }}

{{/* Not empty if there is a gateway. After --reuse-values, its values can be missing. */}}
{{- define "tutelage.hasGateway" -}}
{{ if (.Values.gateway).enabled }}true{{ end }}
{{- end }}

{{/* The templates below take (list $ COMPONENT). An empty component means the whole release. */}}

{{- define "tutelage.nameOf" -}}
{{ include "tutelage.name" (first .) }}{{ with last . }}-{{ . }}{{ end }}
{{- end }}

{{- define "tutelage.selector" -}}
app.kubernetes.io/name: tutelage
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "tutelage.metadata" -}}
{{- $ := first . -}}
name: {{ include "tutelage.nameOf" . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "tutelage.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  helm.sh/chart: {{ $.Chart.Name }}-{{ $.Chart.Version }}
{{- end }}

{{/* The Secret of auth, tls or redis: the operator's own, or else the generated one. */}}
{{- define "tutelage.secret" -}}
{{ (get (first .).Values (last .)).existingSecret | default (include "tutelage.nameOf" .) }}
{{- end }}

{{/* The port of a component that has a Service, and otherwise nothing. */}}
{{- define "tutelage.port" -}}
{{ get (dict "learner-state" 50051 "policy" 50052 "gateway" 8080 "redis" 6379) (last .) }}
{{- end }}

{{/* The names by which a pod can reach a Service, with spaces between. */}}
{{- define "tutelage.hostNames" -}}
{{- $ := first . }}
{{- $full := print (include "tutelage.nameOf" .) "." $.Release.Namespace -}}
{{ include "tutelage.nameOf" . }} {{ $full }} {{ $full }}.svc {{ $full }}.svc.{{ $.Values.clusterDomain }}
{{- end }}

{{- define "tutelage.address" -}}
{{ include "tutelage.nameOf" . }}:{{ include "tutelage.port" . }}
{{- end }}
