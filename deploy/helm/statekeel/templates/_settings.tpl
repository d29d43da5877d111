{{/* Takes a map of names to values, and leaves the empty ones out. */}}
{{- define "statekeel.variables" -}}
{{- range $name, $value := . }}
{{- if $value }}
- name: {{ $name }}
  {{- if kindIs "slice" $value }}
  value: {{ join "," $value | quote }}
  {{- else if kindIs "float64" $value }}
  value: {{ int64 $value | quote }}
  {{- else }}
  value: {{ quote $value }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a map of names to {existingSecret, key}. */}}
{{- define "statekeel.secretVariables" -}}
{{- range $name, $source := . }}
{{- if $source.existingSecret }}
- name: {{ $name }}
  valueFrom:
    secretKeyRef: { name: {{ quote $source.existingSecret }}, key: {{ quote $source.key }} }
{{- end }}
{{- end }}
{{- end }}

{{/*
Takes (list $ ROLE). The Secrets that the role mounts, each at /etc/statekeel/VOLUME, as a map of
VOLUME to its Secret and to the key that each variable points at.
*/}}
{{- define "statekeel.secretFiles" -}}
{{- $values := (first .).Values }}
{{- if eq (last .) (include "statekeel.apiRole" (first .)) }}
tokens:
  secret: {{ quote $values.auth.existingSecret }}
  keys: { STATEKEEL_TOKENS: {{ quote $values.auth.key }} }
{{- end }}
{{- if $values.tls.enabled }}
tls:
  secret: {{ quote $values.tls.existingSecret }}
  keys: { STATEKEEL_TLS_CERT: tls.crt, STATEKEEL_TLS_KEY: tls.key }
{{- end }}
{{- if not $values.embedded.enabled }}
{{- range $server := list "kafka" "redis" }}
{{- $tls := (get $values $server).tls }}
{{- with $tls.ca.existingSecret }}
{{ $server }}-ca:
  secret: {{ quote . }}
  keys:
    STATEKEEL_{{ upper $server }}_CA: {{ quote $tls.ca.key }}
{{- end }}
{{- with $tls.client.existingSecret }}
{{ $server }}-client:
  secret: {{ quote . }}
  keys:
    STATEKEEL_{{ upper $server }}_CERT: {{ quote $tls.client.certKey }}
    STATEKEEL_{{ upper $server }}_KEY: {{ quote $tls.client.keyKey }}
{{- end }}
{{- end }}
{{- with $values.kafka.sasl.password.existingSecret }}
kafka-password:
  secret: {{ quote . }}
  keys: { STATEKEEL_KAFKA_PASSWORD_FILE: {{ quote $values.kafka.sasl.password.key }} }
{{- end }}
{{- end }}
{{- end }}

{{/* Not empty if redis.url holds credentials, and so belongs in a Secret. */}}
{{- define "statekeel.redisUrlIsSecret" -}}
{{ if regexMatch "[@?]" .Values.redis.url }}true{{ end }}
{{- end }}

{{/* Takes (list $ ROLE). They are variables, not flags, so that `statekeel status` works in a pod. */}}
{{- define "statekeel.env" -}}
{{- $root := first . }}
{{- $role := last . }}
{{- $values := $root.Values }}
{{- $store := $values.store }}
{{- $ipv6 := eq $values.ipFamily "IPv6" }}
{{- $port := (get $values (ternary "api" $role $values.embedded.enabled)).port }}
{{- $secret := dict "OTEL_EXPORTER_OTLP_HEADERS" $values.otel.headers }}
{{- $plain := dict
  "STATEKEEL_HOST" (ternary "::" "0.0.0.0" $ipv6)
  "STATEKEEL_PORT" $port
  "STATEKEEL_LOG_LEVEL" $values.logLevel
  "STATEKEEL_PARTITIONS" $store.partitions
  "STATEKEEL_MAX_ENVELOPE_BYTES" $store.maxEnvelopeBytes
  "STATEKEEL_ERASE_WITHIN" $store.eraseWithin
}}

{{- if eq $role (include "statekeel.apiRole" $root) }}
  {{- $plain = merge $plain (dict
    "STATEKEEL_RETAIN_HISTORY" $store.retainHistory
    "STATEKEEL_RETAIN_TASKS" $store.retainTasks
    "STATEKEEL_RETAIN_CALLS" $store.retainCalls
    "STATEKEEL_LATEST_ONLY" $store.latestOnly
  ) }}
{{- end }}

{{- if $values.embedded.enabled }}
  {{- /* A folder of its own, because the volume's root belongs to root. */}}
  {{- $_ := set $plain "STATEKEEL_DATA" "/var/lib/statekeel/data" }}
{{- else }}
  {{- $plain = merge $plain (dict
    "STATEKEEL_ROLE" $role
    "STATEKEEL_ADVERTISE" (printf "%s://%s:%d" (include "statekeel.scheme" $root) (ternary "[$(POD_IP)]" "$(POD_IP)" $ipv6) (int $port))
    "STATEKEEL_NAMESPACE" $store.namespace
    "STATEKEEL_KAFKA" $values.kafka.brokers
    "STATEKEEL_KAFKA_FLUSH" (toString $values.kafka.flush)
    "STATEKEEL_KAFKA_TLS" $values.kafka.tls.enabled
    "STATEKEEL_KAFKA_SASL" $values.kafka.sasl.mechanism
    "STATEKEEL_KAFKA_USER" ($values.kafka.sasl.user | replace "$" "$$")
  ) }}
  {{- $_ := set $secret "STATEKEEL_REDIS_SENTINEL_PASSWORD" $values.redis.sentinelPassword }}
  {{- if $values.redis.existingSecret }}
    {{- $_ := set $secret "STATEKEEL_REDIS" $values.redis }}
  {{- else if include "statekeel.redisUrlIsSecret" $root }}
    {{- $_ := set $secret "STATEKEEL_REDIS" (dict "existingSecret" (printf "%s-redis-url" (include "statekeel.fullname" $root)) "key" "url") }}
  {{- else }}
    {{- $_ := set $plain "STATEKEEL_REDIS" $values.redis.url }}
  {{- end }}
  {{- if eq $role "api" }}
    {{- $_ := set $plain "STATEKEEL_STOP_DELAY" (printf "%ds" (int $values.api.stopDelaySeconds)) }}
  {{- end }}
{{- end }}

{{- if $values.otel.endpoint }}
  {{- $plain = merge $plain (dict
    "OTEL_EXPORTER_OTLP_ENDPOINT" $values.otel.endpoint
    "OTEL_EXPORTER_OTLP_PROTOCOL" $values.otel.protocol
    "OTEL_RESOURCE_ATTRIBUTES" (printf "k8s.namespace.name=%s,k8s.pod.name=$(POD_NAME)" $root.Release.Namespace)
  ) }}
{{- end }}

{{- range $volume, $files := include "statekeel.secretFiles" . | fromYaml }}
  {{- range $name, $key := $files.keys }}
    {{- $_ := set $plain $name (printf "/etc/statekeel/%s/%s" $volume $key) }}
  {{- end }}
{{- end }}

{{- /* extraEnv wins, and Kubernetes refuses to apply a name twice. */}}
{{- range $values.extraEnv }}
  {{- $_ := unset $plain .name }}
  {{- $_ := unset $secret .name }}
{{- end -}}

- name: POD_IP
  valueFrom:
    fieldRef: { fieldPath: status.podIP }
- name: POD_NAME
  valueFrom:
    fieldRef: { fieldPath: metadata.name }
{{- include "statekeel.variables" $plain }}
{{- include "statekeel.secretVariables" $secret }}
{{- with $values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
