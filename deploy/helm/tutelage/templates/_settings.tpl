{{/* A component's environment. Takes (list $ COMPONENT ITS-VALUES), whose `env` has the last word. */}}
{{- define "tutelage.env" -}}
{{- $own := (last .).env | default dict }}
{{- range $name, $source := include "tutelage.secretSettings" . | fromYaml }}
{{- if not (hasKey $own $name) }}
- name: {{ $name }}
  valueFrom: {secretKeyRef: {{ toJson $source }}}
{{- end }}
{{- end }}
{{- range $name, $value := mergeOverwrite (include "tutelage.settings" . | fromYaml) $own }}
- {name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
{{- end }}
{{- end }}

{{- define "tutelage.settings" -}}
{{- $ := first . }}
{{- $component := index . 1 }}
{{- $port := include "tutelage.port" (list $ $component) }}
{{- $calls := has $component (list "policy" "gateway" "worker" "refit") }}
{{- with $.Values }}

{{- if eq $component "refit" }}
TUTELAGE_MAX_WAIT: {{ .refitJob.maxWait }}
TUTELAGE_TLS: {{ .tls.enabled }}
{{- else }}
TUTELAGE_HOST: {{ quote .host }}
TUTELAGE_METRICS_PORT: 9090
TUTELAGE_LOG_FORMAT: {{ .log.format }}
TUTELAGE_LOG_LEVEL: {{ .log.level }}
{{- with .otlpEndpoint }}
TUTELAGE_OTLP_ENDPOINT: {{ quote . }}
{{- end }}
{{- end }}

{{- if $port }}
TUTELAGE_PORT: {{ $port }}
TUTELAGE_HEALTH_PORT: 8081
TUTELAGE_MAX_CONNECTION_AGE: {{ .balancing.maxConnectionAge }}
TUTELAGE_DRAIN_SECONDS: {{ .balancing.drainSeconds }}
TUTELAGE_AUTH: {{ .auth.enabled }}
TUTELAGE_INSECURE: {{ not (and .auth.enabled .tls.enabled) }}
{{- end }}

{{- if $calls }}
TUTELAGE_ADDRESS: {{ include "tutelage.address" (list $ "learner-state") }}
{{- end }}

{{- if and (eq $component "gateway") (not .auth.enabled) }}
TUTELAGE_ALLOW_HOST: {{ prepend .tls.extraNames (include "tutelage.hostNames" (list $ "gateway")) | join " " | quote }}
{{- end }}

{{- if eq $component "scheduler" }}
TUTELAGE_REFIT_INTERVAL: {{ .scheduler.refitInterval }}
{{- end }}

{{- if .tls.enabled }}
{{- if $calls }}
TUTELAGE_TLS_CA: /etc/tutelage/tls/ca.crt
{{- end }}
{{- if or $port (and $calls .tls.mutual) }}
TUTELAGE_TLS_CERT: /etc/tutelage/tls/tls.crt
TUTELAGE_TLS_KEY: /etc/tutelage/tls/tls.key
{{- end }}
{{- if and $port .tls.mutual }}
TUTELAGE_TLS_CLIENT_CA: /etc/tutelage/tls/ca.crt
{{- end }}
{{- end }}

{{- if .redis.enabled }}
{{- $server := print "://:$(REDIS_PASSWORD)@" (include "tutelage.address" (list $ "redis")) }}
{{- $scheme := .tls.enabled | ternary "rediss" "redis" }}
{{- $query := .tls.enabled | ternary "?ssl_cert_reqs=required&ssl_ca_certs=/etc/tutelage/tls/ca.crt" "" }}
{{- if eq $component "learner-state" }}
TUTELAGE_REDIS_URL: {{ print $scheme $server "/0" $query | quote }}
{{- end }}
{{- if has $component (list "learner-state" "worker" "scheduler") }}
TUTELAGE_BROKER_URL: {{ print $scheme $server "/1" $query | quote }}
{{- end }}
{{- end }}

{{- end }}
{{- end }}

{{/* Each component gets only the secrets that it uses. */}}
{{- define "tutelage.secretSettings" -}}
{{- $ := first . }}
{{- $component := index . 1 }}
{{- with $.Values }}

{{- if .auth.enabled }}
{{- if eq $component "refit" }}
TUTELAGE_API_KEY: {name: {{ quote .refitJob.apiKeySecret }}, key: api-key}
{{- else if has $component (list "learner-state" "worker") }}
TUTELAGE_SERVICE_KEY: {name: {{ include "tutelage.secret" (list $ "auth") | quote }}, key: service-key}
{{- end }}
{{- end }}

{{- if has $component (list "learner-state" "worker" "scheduler") }}
{{- if .redis.enabled }}
REDIS_PASSWORD: {name: {{ include "tutelage.secret" (list $ "redis") | quote }}, key: password}
{{- else }}
TUTELAGE_BROKER_URL: {name: {{ quote .externalRedis.existingSecret }}, key: broker-url}
{{- if eq $component "learner-state" }}
TUTELAGE_REDIS_URL: {name: {{ quote .externalRedis.existingSecret }}, key: store-url}
{{- end }}
{{- end }}
{{- end }}

{{- end }}
{{- end }}
