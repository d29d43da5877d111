{{- if .Values.networkPolicy.enabled }}
{{- $apiRole := include "statekeel.apiRole" . }}
{{- range $role := include "statekeel.roles" . | splitList " " }}
{{- $peers := $.Values.networkPolicy.monitoring }}
{{- if eq $role $apiRole }}
{{- $peers = concat $peers $.Values.networkPolicy.clients }}
{{- $peers = append $peers (dict "podSelector" (dict "matchLabels" (include "statekeel.testSelector" $ | fromYaml))) }}
{{- end }}
{{- /* APIs send commands to writers, and during an upgrade forward requests to each other. */}}
{{- if has $role (list "writer" "api") }}
{{- $peers = append $peers (dict "podSelector" (dict "matchLabels" (include "statekeel.roleSelector" (list $ "api") | fromYaml))) }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "statekeel.metadata" (list $ $role) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "statekeel.roleSelector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with no peers would let everyone in. */}}
  {{- with $peers }}
  ingress:
    - from: {{- toYaml . | nindent 8 }}
      ports:
        - port: {{ include "statekeel.scheme" $ }}
  {{- end }}
{{- end }}
{{- end }}
