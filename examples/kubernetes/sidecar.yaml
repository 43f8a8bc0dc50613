# Three replicas of an app, each with holdfast on its own loopback. They share locks through Redis.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 3
  selector:
    matchLabels:
      app: worker
  template:
    metadata:
      labels:
        app: worker
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # As a restartable init container it is ready before the app starts, and stops after it.
        - name: holdfast
          image: holdfast:0.1.0
          restartPolicy: Always
          env:
            - name: HOLDFAST_LISTEN
              value: 127.0.0.1:7200
            - name: HOLDFAST_LOG_FORMAT
              value: json
            - name: HOLDFAST_REDIS
              valueFrom:
                secretKeyRef:
                  name: holdfast
                  key: redis-url
          # The kubelet's HTTP probes cannot reach the pod's loopback.
          startupProbe:
            exec:
              command: [holdfast, ready, --timeout, 2s]
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 120
          resources:
            requests:
              cpu: 50m
              memory: 32Mi
            limits:
              memory: 256Mi
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      containers:
        # Put your app here. This one takes turns with its replicas.
        - name: app
          image: holdfast:0.1.0
          command:
            - sh
            - -c
            - while :; do holdfast run turn -- sh -c 'echo "fence $HOLDFAST_FENCE"; sleep 5' || sleep 1; done
          securityContext: *confined
