{{- include "tutelage.generate" . }}
{{- range $component, $data := .Values.generated }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "tutelage.metadata" (list $ $component) | nindent 2 }}
type: {{ hasKey $data "tls.crt" | ternary "kubernetes.io/tls" "Opaque" }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
