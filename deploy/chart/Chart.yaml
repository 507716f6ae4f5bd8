apiVersion: v2
name: sandkeep
description: Persistent sandboxes for AI chat apps, over MCP
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
