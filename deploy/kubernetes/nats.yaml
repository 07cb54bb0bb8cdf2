# Three NATS nodes. They need the ConfigMap "nats" and the Secret "nats-node": see docs/deploy.md.
apiVersion: v1
kind: Service
metadata: {name: nats, namespace: mm}
spec:
  clusterIP: None
  # A node is not ready until it has found the others.
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports:
    - {name: clients, port: 4222}
    - {name: routes, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats, namespace: mm}
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Two on one machine would be a majority lost at once.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: nats}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10002
        runAsGroup: 10002
        fsGroup: 10002
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nats
          image: nats:2.15-alpine
          workingDir: /etc/nats
          command: [nats-server, --config, conf/nats.conf, --http_port, "8222"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: NODE_STORE, value: /data}
            - name: NODE_ROUTES
              value: "[tls://nats-0.nats.mm.svc:6222, tls://nats-1.nats.mm.svc:6222, tls://nats-2.nats.mm.svc:6222]"
          # This passes once the node's streams have caught up, so an update waits for that before it stops the next.
          readinessProbe:
            httpGet: {path: /healthz, port: 8222}
          livenessProbe:
            tcpSocket: {port: 8222}
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: conf, mountPath: /etc/nats/conf}
            - {name: tls, mountPath: /etc/nats/tls}
            - {name: data, mountPath: /data}
      volumes:
        - name: conf
          configMap: {name: nats}
        - name: tls
          secret: {secretName: nats-node, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats, namespace: mm}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nats}
