{{- /* Headless, because a cluster IP balances connections, and gRPC keeps one open for good. */}}
{{- range $component, $wanted := dict "learner-state" true "policy" true "redis" .Values.redis.enabled }}
{{- if $wanted }}
{{- $named := list $ $component }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tutelage.metadata" $named | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "tutelage.selector" $named | nindent 4 }}
  ports:
    {{- /* A mesh goes by the name, and must not parse what is encrypted. */}}
    - name: {{ $.Values.tls.enabled | ternary "tls" (eq $component "redis" | ternary "tcp" "grpc") }}
      port: {{ include "tutelage.port" $named }}
{{- end }}
{{- end }}
{{- if include "tutelage.hasGateway" . }}
{{- $named := list . "gateway" }}
---
{{- /* HTTP clients do not balance, but they do reconnect, so this one has a cluster IP. */}}
apiVersion: v1
kind: Service
metadata:
  {{- include "tutelage.metadata" $named | nindent 2 }}
spec:
  selector:
    {{- include "tutelage.selector" $named | nindent 4 }}
  ports:
    - name: {{ .Values.tls.enabled | ternary "https" "http" }}
      port: {{ include "tutelage.port" $named }}
{{- end }}
