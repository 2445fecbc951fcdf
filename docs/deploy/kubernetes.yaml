# Three replicas on one PostgreSQL database. docs/deploy.md says how to make the Secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: toolpipe
data:
  config.json: |
    {
      "store": "${DATABASE_URL}",
      "redactionKey": "${TOOLPIPE_REDACTION_KEY}",
      "http": {"tokens": {"team": "${TEAM_TOKEN}"}},
      "mcpServers": {},
      "limits": {"timeoutSeconds": 50, "maxTimeoutSeconds": 900}
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolpipe
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: toolpipe}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: toolpipe}
    spec:
      # preStop, then limits.timeoutSeconds for the runs under way, then 20 s to store and close.
      terminationGracePeriodSeconds: 80
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: toolpipe}
      containers:
        - name: toolpipe
          image: registry.example.com/toolpipe:1 # yours, built from the Dockerfile
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - secretRef: {name: toolpipe}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 2
          # /healthz fails while the server stops, so this takes longer to give up than the grace period lasts.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 5
            failureThreshold: 7
          # SIGTERM makes the server refuse new runs, so first let the Service stop sending them.
          lifecycle:
            preStop:
              exec: {command: [sleep, "10"]}
          resources:
            requests: {cpu: "1", memory: 2Gi, ephemeral-storage: 1Gi}
            limits: {memory: 4Gi, ephemeral-storage: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The whole folder: a file mounted with subPath is never updated.
            - {name: config, mountPath: /etc/toolpipe, readOnly: true}
            - {name: home, mountPath: /var/lib/toolpipe} # the state and cache folders
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: toolpipe}
        - name: home
          emptyDir: {}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: toolpipe
spec:
  selector: {app.kubernetes.io/name: toolpipe}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolpipe
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # no replica is ready while the database is away
  selector:
    matchLabels: {app.kubernetes.io/name: toolpipe}
