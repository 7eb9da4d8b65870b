apiVersion: v2
name: skerry
description: Makes a cluster a Skerry hub, or joins it to one as an edge
version: 0.0.0
kubeVersion: ">=1.30.0-0"
