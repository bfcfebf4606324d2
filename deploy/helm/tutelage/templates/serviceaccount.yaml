apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tutelage.metadata" (list . "") | nindent 2 }}
automountServiceAccountToken: false
