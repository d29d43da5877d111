{{- if and .Values.podDisruptionBudget.enabled (not .Values.embedded.enabled) }}
{{- range $role := include "statekeel.roles" . | splitList " " }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "statekeel.metadata" (list $ $role) | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.podDisruptionBudget.maxUnavailable }}
  # No pod is ready while Kafka is down, and that must not stop a node from draining.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "statekeel.roleSelector" (list $ $role) | nindent 6 }}
{{- end }}
{{- end }}
