{{- $scheme := include "statekeel.scheme" . -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "statekeel.metadata" (list . "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "statekeel.roleSelector" (list . (include "statekeel.apiRole" .)) | nindent 4 }}
  ports:
    - { name: {{ $scheme }}, appProtocol: {{ $scheme }}, port: {{ .Values.service.port }}, targetPort: {{ $scheme }} }
