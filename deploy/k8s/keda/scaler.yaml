# Scaling a Deployment down stops pods whatever they are doing. So each worker is a Job, which ends when it is idle.
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: worker
spec:
  jobTargetRef:
    template: {} # that of the Deployment: see kustomization.yaml
  maxReplicaCount: 32
  pollingInterval: 15
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  # A change to this file leaves the running workers alone.
  rollout: {strategy: gradual}
  scalingStrategy: {multipleScalersCalculation: sum}
  # A consumer's lag is its tasks that are queued or running. The threshold is the slots of one worker.
  triggers:
    - type: nats-jetstream
      name: mcmc
      metadata:
        natsServerMonitoringEndpoint: nats.bayesq.svc.cluster.local:8222
        account: $G
        stream: BAYESQ_TASKS
        consumer: mcmc
        lagThreshold: "4"
    - type: nats-jetstream
      name: mcmc-calibrate
      metadata:
        natsServerMonitoringEndpoint: nats.bayesq.svc.cluster.local:8222
        account: $G
        stream: BAYESQ_TASKS
        consumer: mcmc-calibrate
        lagThreshold: "4"
    - type: nats-jetstream
      name: mcmc-refit
      metadata:
        natsServerMonitoringEndpoint: nats.bayesq.svc.cluster.local:8222
        account: $G
        stream: BAYESQ_TASKS
        consumer: mcmc-refit
        lagThreshold: "4"
    - type: nats-jetstream
      name: ngram
      metadata:
        natsServerMonitoringEndpoint: nats.bayesq.svc.cluster.local:8222
        account: $G
        stream: BAYESQ_TASKS
        consumer: ngram
        lagThreshold: "4"
    - type: nats-jetstream
      name: bo
      metadata:
        natsServerMonitoringEndpoint: nats.bayesq.svc.cluster.local:8222
        account: $G
        stream: BAYESQ_TASKS
        consumer: bo
        lagThreshold: "4"
    - type: nats-jetstream
      name: ngram-filter
      metadata:
        natsServerMonitoringEndpoint: nats.bayesq.svc.cluster.local:8222
        account: $G
        stream: BAYESQ_TASKS
        consumer: ngram-filter
        lagThreshold: "4"
    - type: nats-jetstream
      name: naive-bayes
      metadata:
        natsServerMonitoringEndpoint: nats.bayesq.svc.cluster.local:8222
        account: $G
        stream: BAYESQ_TASKS
        consumer: naive-bayes
        lagThreshold: "4"
    - type: nats-jetstream
      name: probe
      metadata:
        natsServerMonitoringEndpoint: nats.bayesq.svc.cluster.local:8222
        account: $G
        stream: BAYESQ_TASKS
        consumer: probe
        lagThreshold: "4"
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: keda
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: nats}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: keda}
      ports: [{port: 8222}]
