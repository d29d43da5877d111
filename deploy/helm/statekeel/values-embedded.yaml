# One pod that keeps its log and views on a volume, for trying Statekeel out. It still needs
# auth.existingSecret. It speaks plain HTTP, and is down while it restarts.
embedded:
  enabled: true
tls:
  enabled: false
