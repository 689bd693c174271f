# Pod 0 is the driver, pod 1 the scheduler, and the rest are workers. They are one Job so that
# Kubernetes itself frees them all when the driver ends for good, in whatever way.
apiVersion: batch/v1
kind: Job
metadata:
  name: airsift
spec:
  completionMode: Indexed
  parallelism: 3
  completions: 3
  successPolicy:
    rules:
      - succeededIndexes: "0"
  backoffLimitPerIndex: 20
  maxFailedIndexes: 0
  podFailurePolicy:
    rules:
      # Pre-emption, eviction and SIGTERM use up no retries.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      - action: Ignore
        onExitCodes: {containerName: airsift, operator: In, values: [143]}
      # A wrong call (2), and a finished job with failed recordings (3), would end the same again.
      - action: FailJob
        onExitCodes: {containerName: airsift, operator: In, values: [2, 3]}
  template:
    metadata:
      labels: {app.kubernetes.io/name: airsift}
    spec:
      restartPolicy: Never
      serviceAccountName: airsift
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: airsift
          image: airsift
          command: [/bin/sh, -c]
          args:
            - |
              address="$PROTOCOL://$SCHEDULER_HOST:$SCHEDULER_PORT"
              case "$JOB_COMPLETION_INDEX" in
                0) # Process 1 gets no signal that it has no handler for, so the shell stays to pass it on.
                   trap 'kill $!; wait; exit 143' TERM
                   # The scheduler's pod may be minutes behind, if it waits for a node.
                   python -c "import distributed; distributed.Client('$address', timeout=600).close()" &
                   wait $! || exit 1
                   airsift run /etc/airsift/job/job.toml --scheduler "$address" &
                   wait $!
                   exit ;;
                1) set -- scheduler --port "$SCHEDULER_PORT" ;;
                # Two threads for each CPU: one reads ahead while the other's decoder works.
                *) set -- worker "$address" --nthreads $((2 * CPUS)) --no-nanny --memory-limit 0 ;;
              esac
              # Dask exits with 0 when it is stopped or loses its scheduler. A pod that did so would
              # count as complete, and never be replaced.
              trap 'kill $!; sleep 2; exit 143' TERM
              while true; do
                dask "$@" --protocol "$PROTOCOL" --host "$POD_IP" --no-dashboard --dashboard-address 127.0.0.1:0 &
                wait
                sleep 2
              done
          env:
            - {name: PROTOCOL, value: tcp}
            - {name: SCHEDULER_HOST, value: airsift-scheduler}
            - {name: SCHEDULER_PORT, value: "8786"}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: CPUS
              valueFrom: {resourceFieldRef: {resource: limits.cpu}}
            - {name: HOME, value: /tmp}
            - {name: ARROW_DEFAULT_MEMORY_POOL, value: system}  # the default keeps freed memory
          envFrom:
            - secretRef: {name: airsift-store, optional: true}
          resources:
            # docs/kubernetes.md has the measurements. Workers start one decoder for each CPU of the limit.
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: job, mountPath: /etc/airsift/job, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: job
          configMap: {name: airsift-job}
        - name: scratch
          emptyDir: {}
