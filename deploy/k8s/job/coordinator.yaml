apiVersion: batch/v1
kind: Job
metadata:
  name: coin
spec:
  # Each new pod resumes from the run folder in S3.
  backoffLimit: 6
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # Bad input, and results that fell short, would come out the same again.
      - action: FailJob
        onExitCodes: {containerName: coordinator, operator: In, values: [2, 3]}
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      labels: {app.kubernetes.io/name: coordinator, bayesq/client: "true"}
    spec:
      restartPolicy: Never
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
          args: [run, /job/job.yaml, --store=$(BUCKET)/store, --out=$(BUCKET)/runs/coin]
          env:
            - name: BAYESQ_NATS
              value: tls://nats-0.nats:4222,tls://nats-1.nats:4222,tls://nats-2.nats:4222
            - name: NATS_TOKEN
              valueFrom:
                secretKeyRef: {name: nats, key: token}
          envFrom:
            - secretRef: {name: s3}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: job, mountPath: /job}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: job
          configMap: {name: job}
        - name: tmp
          emptyDir: {}
