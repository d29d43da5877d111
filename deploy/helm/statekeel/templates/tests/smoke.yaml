apiVersion: v1
kind: Pod
metadata:
  name: {{ include "statekeel.fullname" . }}-test
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "statekeel.testSelector" . | nindent 4 }}
    {{- include "statekeel.releaseLabels" . | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  {{- include "statekeel.podDefaults" . | nindent 2 }}
  {{- include "statekeel.placement" (list . .Values.api) | indent 2 }}
  containers:
    - name: smoke
      {{- include "statekeel.containerDefaults" . | nindent 6 }}
      command: [node, --eval]
      args:
        - | {{- .Files.Get "files/smoke.cjs" | nindent 10 }}
      env:
        {{- include "statekeel.variables" (dict
          "SERVICE_URL" (include "statekeel.url" .)
          "CERT_FILE" (ternary "/etc/statekeel/tls/tls.crt" "" .Values.tls.enabled)
          "KEY" .Values.test.key
        ) | indent 8 }}
        {{- include "statekeel.secretVariables" (dict "TOKEN" .Values.test.token) | indent 8 }}
      resources:
        requests: { cpu: 50m, memory: 64Mi }
        limits: { memory: 128Mi }
  {{- if .Values.tls.enabled }}
      volumeMounts:
        - { name: tls, mountPath: /etc/statekeel/tls, readOnly: true }
  volumes:
    - name: tls
      secret:
        secretName: {{ quote .Values.tls.existingSecret }}
        items:
          - { key: tls.crt, path: tls.crt }
  {{- end }}
