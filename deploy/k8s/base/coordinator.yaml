# Drives detached jobs. They are kept in S3, so a new pod goes on with each.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coordinator
spec:
  # One process for a --dir.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: coordinator-service}
  template:
    metadata:
      labels: {app.kubernetes.io/name: coordinator-service, bayesq/client: "true"}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: coordinator
          image: bayesq
          args: [coordinator, --dir=$(BUCKET)/jobs, --store=$(BUCKET)/store, --allow-read=$(BUCKET)/data, --memory=1G, --log-json]
          env:
            - name: BAYESQ_NATS
              value: tls://nats-0.nats:4222,tls://nats-1.nats:4222,tls://nats-2.nats:4222
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: nats, key: token}
          envFrom:
            - secretRef: {name: s3}
          resources:
            requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 20Gi}
            limits: {memory: 4Gi, ephemeral-storage: 20Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
