apiVersion: v2
name: statekeel
description: The durable store that clusters of AI agents share, on Kafka and Redis
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.27.0-0"
keywords: [agents, checkpoints, kafka, mcp, redis]
annotations:
  artifacthub.io/license: Apache-2.0
