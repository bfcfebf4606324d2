{{- if .Values.redis.enabled }}
{{- $named := list . "redis" }}
{{- $whole := list . "redis" .Values.redis }}
{{- $port := include "tutelage.port" $named }}
{{- $cli := list "redis-cli" "-h" .Values.host "-p" $port }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "tutelage.metadata" $named | nindent 2 }}
spec:
  serviceName: {{ include "tutelage.nameOf" $named }}
  replicas: 1
  selector:
    matchLabels:
      {{- include "tutelage.selector" $named | nindent 6 }}
  template:
    {{- include "tutelage.pod" $whole | nindent 4 }}
      containers:
        - name: redis
          {{- include "tutelage.container" $whole | nindent 10 }}
            - {name: data, mountPath: /data}
          command: [redis-server]
          args: [
            --bind, {{ quote .Values.host }},
            {{- if .Values.tls.enabled }}
            {{- $cli = concat $cli (list "--tls" "--cacert" "/etc/tutelage/tls/ca.crt") }}
            --port, "0",
            --tls-port, {{ quote $port }},
            --tls-cert-file, /etc/tutelage/tls/tls.crt,
            --tls-key-file, /etc/tutelage/tls/tls.key,
            --tls-auth-clients, "no",
            {{- else }}
            --port, {{ quote $port }},
            {{- end }}
            --requirepass, $(REDISCLI_AUTH),
            --dir, /data,
            --save, "",
            --appendonly, "yes",
            --appendfsync, always,
            --maxmemory, {{ quote .Values.redis.maxMemory }},
            --maxmemory-policy, noeviction,
            --hash-max-listpack-entries, "2048",
            ]
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: {{ include "tutelage.secret" $named | quote }}, key: password}
          ports:
            - {name: redis, containerPort: {{ $port }}}
          {{- /* Only with -e does an error fail, so a Redis that is loading is alive but unready. */}}
          readinessProbe:
            exec: {command: {{ concat $cli (list "-e" "ping") | toJson }}}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            exec: {command: {{ append $cli "ping" | toJson }}}
            timeoutSeconds: 5
            failureThreshold: 12
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.redis.storage }}}
{{- end }}
