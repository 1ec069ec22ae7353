# One certification in four pods. When the Job is complete, merge.yaml joins them.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lakequake-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: lakequake
data:
  # Name a release: `latest` could change between two pods.
  CLIENT: deltalake@1.7.0
  BUDGET: 10m
  # It also names the run's folder, so a new run needs a new seed.
  SEED: "1"
  # As many as the Job's `completions`.
  SHARDS: "4"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lakequake-shards
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 1
  # An old pod must have gone before its successor clears their folder.
  podReplacementPolicy: Failed
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: lakequake
          # Built from the Dockerfile. Give it the name that it has in your registry.
          image: lakequake
          imagePullPolicy: IfNotPresent
          workingDir: /results
          envFrom:
            - configMapRef: {name: lakequake}
          command:
            - bash
            - -c
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              out="seed-$SEED/shard-$shard"
              rm -rf "$out"
              lakequake certify --client "$CLIENT" --budget "$BUDGET" --seed "$SEED" \
                --shard "$shard/$SHARDS" --out "$out"
              # The verdict is the merge's to give. Only a shard that broke is tried again.
              case $? in 0 | 1 | 3) exit 0 ;; *) exit 1 ;; esac
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: lakequake-results}
