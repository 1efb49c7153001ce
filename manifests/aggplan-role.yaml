# All that aggplan adds to Spark's own role: reading a node, for its zone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: aggplan}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: aggplan}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: aggplan}
subjects:
  # The account that your drivers run as.
  - {kind: ServiceAccount, name: spark, namespace: spark}
