{{- if .Values.serviceMonitor.enabled -}}
{{- $scheme := include "statekeel.scheme" . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "statekeel.metadata" (list . "metrics") | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "statekeel.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: {{ .Values.service.port }}, targetPort: {{ $scheme }} }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (include "statekeel.metadata" (list . "") | fromYaml) (dict "labels" .Values.serviceMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "statekeel.roleSelector" (list . "metrics") | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/component]
  endpoints:
    - port: metrics
      path: /metrics
      scheme: {{ $scheme }}
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.tls.enabled }}
      tlsConfig:
        {{- with .Values.serviceMonitor.tlsConfig }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        serverName: {{ include "statekeel.host" . }}
        ca:
          secret: { name: {{ quote .Values.tls.existingSecret }}, key: ca.crt }
        {{- end }}
      {{- end }}
{{- end }}
