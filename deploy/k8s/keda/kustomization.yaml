# The base, with workers that scale on the length of the queue. KEDA must be installed, in the namespace keda.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bayesq
resources:
  - ../base
  - scaler.yaml
patches:
  - target: {kind: Deployment, name: worker}
    patch: |-
      - {op: remove, path: /spec/replicas}
