apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: worker, bayesq/client: "true"}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      # A worker takes up to 25 s to checkpoint its tasks and hand them back.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: bayesq
          # The slots and the memory budget follow from the limits below.
          args: [worker, --store=$(BUCKET)/store, --allow-read=$(BUCKET)/data, "--metrics=:9090", --log-json]
          env:
            - name: BAYESQ_NATS
              value: tls://nats-0.nats:4222,tls://nats-1.nats:4222,tls://nats-2.nats:4222
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: nats, key: token}
          envFrom:
            - secretRef: {name: s3}
          ports:
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "4", memory: 4Gi, ephemeral-storage: 20Gi}
            limits: {cpu: "4", memory: 4Gi, ephemeral-storage: 20Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 50%
  selector:
    matchLabels: {app.kubernetes.io/name: worker}
