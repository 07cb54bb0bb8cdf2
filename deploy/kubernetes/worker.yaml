# The workers. They need the Secrets "nats-worker" and "mm-env": see docs/deploy.md.
apiVersion: v1
kind: ConfigMap
metadata: {name: mm-worker, namespace: mm}
data:
  worker.yaml: |
    allowRepos: [github.com/acme/*]
    git: {name: mm, email: mm@example.com}
    concurrency: 2     # the threshold in scaling.yaml is this number
    retention: 2160h
    cacheMB: 20000
    sandbox:
      # The default goes by the node's memory, and at the container's limit every job in it is killed.
      memoryMB: 3072
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mm-worker, namespace: mm}
spec:
  # There is no "replicas", so that applying this file does not undo the scaler's work.
  selector:
    matchLabels: {app: mm-worker}
  template:
    metadata:
      labels: {app: mm-worker}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      # --drain, and a minute to hand back the jobs that are still running.
      terminationGracePeriodSeconds: 360
      # Kubernetes unmasks /proc only for a pod with a user namespace of its own.
      hostUsers: false
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
      containers:
        - name: worker
          image: registry.example.com/mm:latest
          args: [--config, /etc/mm/config/worker.yaml, --sandbox, bubblewrap, --http, "0.0.0.0:8080", --drain, 5m]
          envFrom:
            - secretRef: {name: mm-env}
          env:
            - name: NATS_URL
              value: tls://nats-0.nats.mm.svc:4222,tls://nats-1.nats.mm.svc:4222,tls://nats-2.nats.mm.svc:4222
            - {name: NATS_CA, value: /etc/mm/nats/ca.pem}
            - {name: NATS_CERT, value: /etc/mm/nats/client.pem}
            - {name: NATS_KEY, value: /etc/mm/nats/client.key}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          # Not /readyz: a restart does not bring back a model that is down.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 8Gi, ephemeral-storage: 40Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            # The runtime's defaults forbid bubblewrap its namespaces, its mounts and a new /proc.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            procMount: Unmasked
          volumeMounts:
            - {name: config, mountPath: /etc/mm/config}
            - {name: nats, mountPath: /etc/mm/nats}
            - {name: home, mountPath: /var/lib/mm}
            - {name: cache, mountPath: /var/cache/mm}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: mm-worker}
        - name: nats
          secret: {secretName: nats-worker, defaultMode: 0440}
        - {name: home, emptyDir: {}}
        # Twice cacheMB, since running jobs' files are not dropped to keep to that.
        - {name: cache, emptyDir: {sizeLimit: 40Gi}}
        - {name: tmp, emptyDir: {}}
