# One job. Copy this folder for each, and change its name, its files and --out.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bayesq
resources:
  - coordinator.yaml
configMapGenerator:
  - name: job
    files:
      - job.yaml
      - model.stan
      - data.json
images:
  - name: bayesq
    newName: registry.example.com/bayesq
    newTag: v0.1.0
