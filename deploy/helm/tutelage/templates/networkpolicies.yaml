{{- /* Takes (list $ COMPONENT), and is a peer in a rule. */}}
{{- define "tutelage.peer" -}}
{{ dict "podSelector" (dict "matchLabels" (include "tutelage.selector" . | fromYaml)) | toJson }}
{{- end }}

{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $fenced := or .egress (and $.Values.redis.enabled (not $.Values.otlpEndpoint)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tutelage.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tutelage.selector" (list $ "") | nindent 6 }}
  policyTypes: [Ingress{{ if $fenced }}, Egress{{ end }}]
  {{- /* A rule with no peers would admit everyone. */}}
  {{- with .monitors }}
  ingress:
    - {from: {{ toJson . }}, ports: [{port: 9090}]}
  {{- end }}
  {{- if $fenced }}
  egress:
    - to: [{{ include "tutelage.peer" (list $ "") }}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range .egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}

{{- $callers := dict "learner-state" (list "policy" "worker" "refit") "policy" list }}
{{- if include "tutelage.hasGateway" $ }}
{{- $_ := set $callers "learner-state" (append (get $callers "learner-state") "gateway") }}
{{- $_ := set $callers "gateway" list }}
{{- end }}
{{- if $.Values.redis.enabled }}
{{- $_ := set $callers "redis" (list "learner-state" "worker" "scheduler") }}
{{- end }}
{{- range $component, $own := $callers }}
{{- $named := list $ $component }}
{{- $peers := eq $component "redis" | ternary list $.Values.networkPolicy.clients }}
{{- range $own }}
{{- $peers = append $peers (include "tutelage.peer" (list $ .) | fromJson) }}
{{- end }}
{{- if $peers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tutelage.metadata" $named | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tutelage.selector" $named | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ include "tutelage.port" $named }}}]
      from:
        {{- toYaml $peers | nindent 8 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
