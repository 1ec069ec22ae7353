# Joins the shards of shards.yaml. The Job fails unless the whole run passes.
apiVersion: batch/v1
kind: Job
metadata:
  name: lakequake-merge
spec:
  backoffLimit: 0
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
          image: lakequake
          imagePullPolicy: IfNotPresent
          workingDir: /results
          envFrom:
            - configMapRef: {name: lakequake}
          command:
            - bash
            - -c
            - exec lakequake merge "seed-$SEED"/shard-* --out "seed-$SEED/whole"
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: lakequake-results}
