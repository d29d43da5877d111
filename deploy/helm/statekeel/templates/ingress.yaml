{{- if .Values.ingress.enabled -}}
{{- $ingress := .Values.ingress -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "statekeel.metadata" (list . "") | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      {{- with $ingress.existingSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          {{- /* Some controllers refuse a dot in a path of any other type. */}}
          {{- range $path, $type := dict "/v1" "Prefix" "/mcp" "Prefix" "/console" "Prefix" "/openapi.json" "ImplementationSpecific" }}
          - path: {{ $path }}
            pathType: {{ $type }}
            backend:
              service:
                name: {{ include "statekeel.fullname" $ | quote }}
                port: { name: {{ include "statekeel.scheme" $ }} }
          {{- end }}
{{- end }}
