{{- $roles := dict "learner-state" .Values.learnerState "policy" .Values.policy "worker" .Values.worker "scheduler" .Values.scheduler }}
{{- if include "tutelage.hasGateway" . }}
{{- $_ := set $roles "gateway" .Values.gateway }}
{{- end }}
{{- range $role, $own := $roles }}
{{- $named := list $ $role }}
{{- $whole := list $ $role $own }}
{{- $port := include "tutelage.port" $named }}
{{- $scaled := dig "autoscaling" "enabled" false $own }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tutelage.metadata" $named | nindent 2 }}
spec:
  {{- if eq $role "scheduler" }}
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  {{- if not $scaled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  {{- end }}
  {{- if $port }}
  minReadySeconds: {{ $.Values.balancing.minReadySeconds }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "tutelage.selector" $named | nindent 6 }}
  template:
    {{- include "tutelage.pod" $whole | nindent 4 }}
      terminationGracePeriodSeconds: {{ $own.graceSeconds | default (add $.Values.balancing.drainSeconds 20) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "tutelage.selector" $named | nindent 14 }}
      containers:
        - name: {{ $role }}
          command: [tutelage, serve, {{ $role }}]
          {{- include "tutelage.container" $whole | nindent 10 }}
          env:
            {{- include "tutelage.env" $whole | trim | nindent 12 }}
          ports:
            - {name: metrics, containerPort: 9090}
          {{- $alive := "httpGet: {path: /healthz, port: metrics}" }}
          {{- if $port }}
            - {name: {{ eq $role "gateway" | ternary "http" "grpc" }}, containerPort: {{ $port }}}
            - {name: health, containerPort: 8081}
          {{- /* The kubelet speaks no TLS. A store that is down makes a pod unready, not dead. */}}
          {{- $alive = "grpc: {port: 8081, service: live}" }}
          readinessProbe: {grpc: {port: 8081}, periodSeconds: 5, timeoutSeconds: 3}
          {{- end }}
          startupProbe: { {{- $alive }}, periodSeconds: 2, timeoutSeconds: 3, failureThreshold: 90}
          livenessProbe: { {{- $alive }}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
{{- if ne $role "scheduler" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tutelage.metadata" $named | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tutelage.selector" $named | nindent 6 }}
{{- end }}
{{- if $scaled }}
{{- if lt (int $own.autoscaling.maxReplicas) (int $own.replicas) }}
{{- fail (print $role ": autoscaling.maxReplicas is below replicas, which is the minimum") }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "tutelage.metadata" $named | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "tutelage.nameOf" $named }}}
  minReplicas: {{ max 1 $own.replicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }}}
{{- end }}
{{- end }}
