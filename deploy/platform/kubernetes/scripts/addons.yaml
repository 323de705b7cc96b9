# /api/v1/namespaces/consolas
apiVersion: v1
kind: Namespace
metadata: {name: consolas}
---
# /api/v1/namespaces/kube-system/serviceaccounts/coredns
apiVersion: v1
kind: ServiceAccount
metadata: {name: coredns}
---
# /apis/rbac.authorization.k8s.io/v1/clusterroles/system:coredns
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:coredns"}
rules:
  - {apiGroups: [""], resources: [endpoints, services, pods, namespaces], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
# /apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:coredns
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:coredns"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:coredns"}
subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
---
# /api/v1/namespaces/kube-system/configmaps/coredns
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns}
data:
  # The cluster's names are never cached, so that a copy which is retired gets no new connection.
  Corefile: |
    .:53 {
        errors
        ready
        reload
        kubernetes cluster.local in-addr.arpa ip6.arpa {
            pods insecure
            fallthrough in-addr.arpa ip6.arpa
            ttl 0
        }
        forward . /etc/resolv.conf
        loadbalance
    }
---
# /api/v1/namespaces/kube-system/services/kube-dns
apiVersion: v1
kind: Service
metadata: {name: kube-dns, labels: {k8s-app: kube-dns}}
spec:
  clusterIP: $DNS
  # Each node answers its own pods, so none misses an answer when another goes.
  internalTrafficPolicy: Local
  selector: {k8s-app: kube-dns}
  ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53, protocol: TCP}]
---
# /apis/apps/v1/namespaces/kube-system/daemonsets/coredns
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: coredns}
spec:
  selector: {matchLabels: {k8s-app: kube-dns}}
  updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      serviceAccountName: coredns
      priorityClassName: system-node-critical
      dnsPolicy: Default
      tolerations: [{operator: Exists}]
      volumes: [{name: config, configMap: {name: coredns}}]
      containers:
        - name: coredns
          image: "$COREDNS"
          args: [-conf, /etc/coredns/Corefile]
          resources: {requests: {cpu: 100m, memory: 70Mi}}
          volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
          startupProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 1, failureThreshold: 600}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
---
# /apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy}
spec:
  template:
    spec:
      # A copy of the file would go on naming managers that have left.
      volumes: [{name: hosts, hostPath: {path: /etc/hosts, type: File}}]
      containers: [{name: kube-proxy, volumeMounts: [{name: hosts, mountPath: /etc/hosts, readOnly: true}]}]
