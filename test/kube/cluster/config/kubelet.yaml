kind: KubeletConfiguration
apiVersion: kubelet.config.k8s.io/v1beta1

# Only the API server may call.
address: ${ADDRESS}
tlsCertFile: "${CERTIFICATE}"
tlsPrivateKeyFile: "${KEY}"
authentication:
  x509: {clientCAFile: "${CERTIFICATE}"}
  anonymous: {enabled: false}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

# Take the machine as it is.
failSwapOn: false
failCgroupV1: false
cgroupDriver: cgroupfs
maxOpenFiles: ${OPEN_FILES}
oomScoreAdj: 0

# Change nothing on it.
protectKernelDefaults: true
makeIPTablesUtilChains: false
volumePluginDir: "${STATE}/plugins"
resolvConf: ""

# A full disk must cost neither a pod nor an image, which no registry could give back.
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 64Mi
