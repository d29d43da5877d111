{{- /* What the schema cannot say well. Every problem is named at once. */}}
{{- $problems := list }}
{{- with .Values }}

{{- if .embedded.enabled }}
  {{- if or .kafka.brokers .redis.url .redis.existingSecret }}
    {{- $problems = append $problems "embedded.enabled uses no Kafka or Redis: turn it off, or remove kafka.brokers and the Redis URL" }}
  {{- end }}
  {{- if .api.autoscaling.enabled }}
    {{- $problems = append $problems "api.autoscaling.enabled needs Kafka and Redis: an embedded store is one pod" }}
  {{- end }}
{{- else }}
  {{- if not .kafka.brokers }}
    {{- $problems = append $problems "kafka.brokers is missing: give HOST:PORT, or try Statekeel without Kafka with -f values-embedded.yaml" }}
  {{- end }}
  {{- if not (or .redis.url .redis.existingSecret) }}
    {{- $problems = append $problems "redis.url is missing: give redis://HOST, or a Secret that holds the URL as redis.existingSecret" }}
  {{- end }}
{{- end }}

{{- if and .redis.url .redis.existingSecret }}
  {{- $problems = append $problems "redis.url and redis.existingSecret both give the URL: keep one" }}
{{- end }}
{{- /* Checked here because the schema's error would show the password. */}}
{{- if and .redis.url (not (regexMatch "^rediss?(\\+(sentinel|cluster))?://." .redis.url)) }}
  {{- $problems = append $problems "redis.url must begin with redis://, redis+sentinel:// or redis+cluster://, or with rediss for TLS" }}
{{- end }}

{{- if not .auth.existingSecret }}
  {{- $problems = append $problems (printf "auth.existingSecret is missing: name a Secret whose key %s holds the file that `statekeel token create` writes" .auth.key) }}
{{- end }}

{{- if and .tls.enabled (not .tls.existingSecret) }}
  {{- $problems = append $problems "tls.existingSecret is missing: name a Secret with tls.crt and tls.key, or set tls.enabled=false for plain HTTP" }}
{{- else if and (not .tls.enabled) .tls.existingSecret }}
  {{- $problems = append $problems "tls.existingSecret is unused while tls.enabled is false: set tls.enabled=true, or remove it" }}
{{- end }}

{{- $sasl := list .kafka.sasl.mechanism .kafka.sasl.user .kafka.sasl.password.existingSecret | compact }}
{{- if and $sasl (lt (len $sasl) 3) }}
  {{- $problems = append $problems "SASL needs all of kafka.sasl.mechanism, kafka.sasl.user and kafka.sasl.password.existingSecret" }}
{{- end }}

{{- if and .ingress.enabled (not .ingress.host) }}
  {{- $problems = append $problems "ingress.host is missing: give the name that clients will use" }}
{{- end }}

{{- if gt (int .api.autoscaling.minReplicas) (int .api.autoscaling.maxReplicas) }}
  {{- $problems = append $problems "api.autoscaling.minReplicas is above maxReplicas" }}
{{- end }}

{{- if and .networkPolicy.enabled .serviceMonitor.enabled (not .networkPolicy.monitoring) }}
  {{- $problems = append $problems "networkPolicy.monitoring is missing: name Prometheus's pods, or the policy blocks the ServiceMonitor" }}
{{- end }}

{{- range .extraEnv }}
  {{- if and .value (regexMatch "^(STATEKEEL_(REDIS|.*_PASSWORD)|OTEL_.*_HEADERS)$" .name) }}
    {{- $problems = append $problems (printf "extraEnv would show %s to all who can read pods: use valueFrom.secretKeyRef" .name) }}
  {{- end }}
{{- end }}

{{- end }}
{{- if $problems }}
  {{- fail (printf "\n\nThese values need mending:\n- %s" (join "\n- " $problems)) }}
{{- end }}
