apiVersion: v1
kind: Namespace
metadata:
  name: ${NAME}
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: "${ACCOUNT}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: delegate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: delegate}
subjects: [{kind: ServiceAccount, name: "${ACCOUNT}", namespace: "${NAME}"}]
---
# Like a new disk, it is root's, and only fsGroup lets a pod write to it.
apiVersion: v1
kind: PersistentVolume
metadata: {name: "${NAME}"}
spec:
  local: {path: "${FOLDER}"}
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: "${NAME}", name: "${CLAIM}"}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: "${CLAIM}"}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
