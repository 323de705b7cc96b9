apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$VERSION
imageRepository: "$IMAGES"
controlPlaneEndpoint: $API
encryptionAlgorithm: ECDSA-P256
# Nothing would renew them, so they last as long as their authority.
certificateValidityPeriod: 87600h
networking: {serviceSubnet: $SERVICES}
dns: {disabled: true}
apiServer:
  extraArgs:
    - {name: encryption-provider-config, value: /etc/kubernetes/pki/secrets.yaml}
    - {name: shutdown-watch-termination-grace-period, value: 2s}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
serializeImagePulls: false
registryPullQPS: 0
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clusterCIDR: $RANGE
healthzBindAddress: 127.0.0.1:10256
