{{- if include "statekeel.redisUrlIsSecret" . -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "statekeel.metadata" (list . "redis-url") | nindent 2 }}
data:
  url: {{ b64enc .Values.redis.url | quote }}
{{- end }}
