apiVersion: v1
kind: Config
current-context: administrator
contexts:
  - name: administrator
    context: {cluster: throwaway, user: administrator}
clusters:
  - name: throwaway
    cluster: {server: "https://${ADDRESS}:6443", certificate-authority: "${CERTIFICATE}"}
users:
  - name: administrator
    user: {client-certificate: "${CERTIFICATE}", client-key: "${KEY}"}
