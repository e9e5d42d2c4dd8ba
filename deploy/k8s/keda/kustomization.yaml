# The base, with workers that scale on the length of the queue. KEDA must be installed, in the namespace keda.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bayesq
resources:
  - ../base
  - scaler.yaml
patches:
  # The Deployment only lends its template to the Jobs.
  - target: {kind: Deployment, name: worker}
    patch: |-
      - {op: replace, path: /spec/replicas, value: 0}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --idle-exit=5m}
  # A budget in percent needs a controller that has a number of replicas.
  - patch: |-
      $patch: delete
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: worker, namespace: bayesq}
replacements:
  - source: {kind: Deployment, name: worker, fieldPath: spec.template}
    targets:
      - select: {kind: ScaledJob, name: worker}
        fieldPaths: [spec.jobTargetRef.template]
