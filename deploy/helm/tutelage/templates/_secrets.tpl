{{/*
Sets .Values.generated to the data of each Secret that the chart makes, by component. What the
cluster already holds is kept. It runs once, so that pods' checksums are of what is stored.
*/}}
{{- define "tutelage.generate" -}}
{{- if not (hasKey .Values "generated") }}
  {{- $made := dict }}
  {{- $held := dict }}
  {{- range list "auth" "redis" "ca" "tls" }}
    {{- $secret := lookup "v1" "Secret" $.Release.Namespace (include "tutelage.nameOf" (list $ .)) }}
    {{- $_ := set $held . ($secret.data | default dict) }}
  {{- end }}

  {{- range $component, $key := dict "auth" "service-key" "redis" "password" }}
    {{- $values := get $.Values $component }}
    {{- if and $values.enabled (not $values.existingSecret) }}
      {{- $_ := set $made $component (get $held $component | default (dict $key (randAlphaNum 48 | b64enc))) }}
    {{- end }}
  {{- end }}

  {{- with .Values.tls }}
  {{- if and .enabled (not .existingSecret) }}
    {{- $ca := $held.ca }}
    {{- if not $ca }}
      {{- $new := genCA (print (include "tutelage.name" $) " CA") 7300 }}
      {{- $ca = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) }}
    {{- end }}
    {{- $names := prepend .extraNames "localhost" }}
    {{- range list "learner-state" "policy" "redis" (include "tutelage.hasGateway" $ | empty | ternary "" "gateway") | compact }}
      {{- $names = concat $names (include "tutelage.hostNames" (list $ .) | splitList " ") }}
    {{- end }}
    {{- /* The certificate is issued again, by the same CA, when what was asked of it changes. */}}
    {{- $request := toJson (list $names .days (get $ca "tls.crt")) | sha256sum | b64enc }}
    {{- $tls := $held.tls }}
    {{- if ne (get $tls "request") $request }}
      {{- $signer := buildCustomCert (get $ca "tls.crt") (get $ca "tls.key") }}
      {{- $new := genSignedCert (include "tutelage.name" $) (list "127.0.0.1") $names (int .days) $signer }}
      {{- $tls = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) "ca.crt" (get $ca "tls.crt") "request" $request }}
    {{- end }}
    {{- $_ := merge $made (dict "ca" $ca "tls" $tls) }}
  {{- end }}
  {{- end }}
  {{- $_ := set .Values "generated" $made }}
{{- end }}
{{- end }}
