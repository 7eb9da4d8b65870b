resources:
  - fleet.yaml
