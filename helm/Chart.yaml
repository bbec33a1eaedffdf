apiVersion: v2
name: sidecar
description: Runs an AI agent with the proxy beside it that recovers, queues and prices its calls.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0" # native sidecar containers
keywords: [llm, agent, proxy, sidecar]
