# NATS, the coordinator service and a fixed pool of workers. docs/cluster.md has the steps, and the Secrets that they need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bayesq
resources:
  - namespace.yaml
  - nats.yaml
  - coordinator.yaml
  - worker.yaml
  - network-policy.yaml
configMapGenerator:
  - name: nats
    files:
      - nats.conf
images:
  - name: bayesq
    newName: registry.example.com/bayesq
    newTag: v0.1.0
