# The least that whoever runs `delegate --on` needs in the namespace. The pods themselves have no rights.
#
#   kubectl -n agents apply -f role.yaml
#   kubectl -n agents create rolebinding delegate --role=delegate --user=YOU
#
# It cannot read Secrets through the API. But whoever may create a Job can mount any Secret of its namespace,
# so give the agents a namespace of their own.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: delegate
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # Orders and results travel by exec. kubectl opens its WebSocket with a GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # Only an event says why a Job has no pod.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # Needed only with `claim`.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
