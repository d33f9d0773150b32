# Validates four nodes of eight GPUs, with one pod on each.
#
#   kubectl create secret generic allcheck --from-literal=token="$(openssl rand -hex 32)"
#   kubectl apply -f job.yaml
#   kubectl logs -f -l job-name=allcheck,batch.kubernetes.io/job-completion-index=0
#
# For another number of nodes, change completions, parallelism and ALLCHECK_JOB_SIZE together.
# For another number of GPUs, change nvidia.com/gpu and ALLCHECK_EXPECT_GPUS together.
# The namespace must allow privileged pods: the baseline level forbids IPC_LOCK, SYS_NICE and the hostPath volume.
#
# A pod learns its node's switch from the node's labels, which only the API server can tell it. If your namespace is not "default",
# change it in the ClusterRoleBinding. To time each switch too, set ALLCHECK_BENCH_GROUPS to host,rail,switch.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allcheck
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allcheck-reads-nodes
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allcheck-reads-nodes
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allcheck-reads-nodes }
subjects:
  - { kind: ServiceAccount, name: allcheck, namespace: default }
---
apiVersion: v1
kind: Service
metadata:
  name: allcheck
spec:
  # Headless, so that the first pod has a name: allcheck-0.allcheck.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: allcheck
---
apiVersion: batch/v1
kind: Job
metadata:
  name: allcheck
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A pod that is started again cannot rejoin the run.
  backoffLimit: 0
  template:
    spec:
      subdomain: allcheck
      restartPolicy: Never
      # Only the init container is given the account's token.
      serviceAccountName: allcheck
      automountServiceAccountToken: false
      enableServiceLinks: false
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  job-name: allcheck
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      initContainers:
        - name: read-node
          # Any image with a shell and curl will do.
          image: curlimages/curl:8.11.1
          command:
            - sh
            - -c
            # If this fails the run goes on, and says that no switch is known.
            - >-
              curl -sSf --max-time 30 --retry 5 --cacert /account/ca.crt -H "Authorization: Bearer `cat /account/token`" -o /node/node.json
              "https://kubernetes.default.svc:$KUBERNETES_SERVICE_PORT/api/v1/nodes/$NODE_NAME" || true
          env:
            - name: NODE_NAME
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          volumeMounts:
            - { name: account, mountPath: /account }
            - { name: node, mountPath: /node }
      containers:
        - name: allcheck
          # Build it from the Dockerfile beside this file, and push it where the nodes can pull it.
          image: allcheck:latest
          imagePullPolicy: IfNotPresent
          args: [run, --report-dir, /reports]
          env:
            - { name: ALLCHECK_JOB_SIZE, value: "4" }
            - { name: ALLCHECK_COORDINATOR, value: "allcheck-0.allcheck:29400" }
            - { name: ALLCHECK_EXPECT_GPUS, value: "8" }
            - { name: ALLCHECK_KUBERNETES_NODE, value: /node/node.json }
            # Pods may start minutes apart, while their nodes pull the image.
            - { name: ALLCHECK_JOIN_TIMEOUT, value: 10m }
            - name: ALLCHECK_TOKEN
              valueFrom: { secretKeyRef: { name: allcheck, key: token } }
            - name: ALLCHECK_JOB_ID
              valueFrom: { fieldRef: { fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']" } }
            # So that a suspect is a node, and not a pod.
            - name: NODE_NAME
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          resources:
            limits:
              # All of a node's GPUs go to one pod. NCCL takes each pod for a host of its own.
              nvidia.com/gpu: 8
              # The node's RDMA devices, without which NCCL falls back to sockets. The name is your device plugin's:
              # "kubectl describe node" lists it under Allocatable. Drop the line if the nodes have none.
              rdma/rdma_shared_device_a: 1
          securityContext:
            # An added capability takes effect only for root.
            runAsUser: 0
            capabilities:
              # IPC_LOCK lifts the limit on locked memory, which RDMA needs, and which a pod cannot set.
              # SYS_NICE allows the NUMA calls that NCCL's shared host memory needs from 2.24.
              add: [IPC_LOCK, SYS_NICE]
          volumeMounts:
            - { name: shared-memory, mountPath: /dev/shm }
            - { name: reports, mountPath: /reports }
            - { name: node, mountPath: /node, readOnly: true }
      volumes:
        - { name: node, emptyDir: {} }
        - name: account
          projected:
            sources:
              - serviceAccountToken: { path: token, expirationSeconds: 600 }
              - configMap: { name: kube-root-ca.crt }
        # NCCL needs more than a container's 64 MiB. If you give the container a memory limit, this counts against it.
        - { name: shared-memory, emptyDir: { medium: Memory } }
        # The reports stay on the first pod's node. Put a shared volume here if you have one.
        - { name: reports, hostPath: { path: /var/tmp/allcheck, type: DirectoryOrCreate } }
