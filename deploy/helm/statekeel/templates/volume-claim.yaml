{{- if and .Values.embedded.enabled (not .Values.embedded.persistence.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "statekeel.metadata" (list . "data") | nindent 2 }}
  annotations:
    # It holds the only copy of the log.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.embedded.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.embedded.persistence.size }} }
{{- end }}
