# install VERSION PACKAGES IMAGES gives the machine kubeadm, the kubelet, and a containerd that is set up for them.
version=$1 repository=$2 images=$3
if ! has kubeadm; then
	has apt-get || fail "the machine has no apt: install kubeadm, kubelet and kubernetes-cni of Kubernetes $version, then try again"
	ensure update-ca-certificates ca-certificates
	ensure curl
	key=$(curl --fail --silent --show-error --location --proto-redir =https --retry 3 "$repository/Release.key")
	printf '%s\n' "$key" | put /etc/apt/keyrings/consolas-kubernetes.asc
	echo "deb [signed-by=/etc/apt/keyrings/consolas-kubernetes.asc] $repository/ /" | put /etc/apt/sources.list.d/consolas-kubernetes.list
	chmod -R a+rX /etc/apt/keyrings /etc/apt/sources.list.d/consolas-kubernetes.list
fi
ensure containerd containerd '' apparmor
ensure kubeadm "kubeadm=$version-* kubelet=$version-*"
# Only kubeadm can take a node from one version to the next.
[ ! -e /etc/apt/sources.list.d/consolas-kubernetes.list ] || apt-mark hold kubeadm kubelet >/dev/null 2>&1 || true
found=$(kubeadm version --output short)
[ "${found%.*}" = "v${version%.*}" ] || fail "it has kubeadm $found, and the cluster is of $version: remove kubeadm and kubelet, then try again"
has kubelet && [ -x /opt/cni/bin/bridge ] || fail 'it has kubeadm, but not the packages kubelet and kubernetes-cni: install them, then try again'

pause=$(kubeadm config images list --kubernetes-version "$version" --image-repository "$images" 2>/dev/null | grep /pause:)
config="# Written by consolas.
version = 2
[plugins.\"io.containerd.grpc.v1.cri\"]
  sandbox_image = \"$pause\"
  [plugins.\"io.containerd.grpc.v1.cri\".cni]
    bin_dir = \"/opt/cni/bin\"
  [plugins.\"io.containerd.grpc.v1.cri\".containerd.runtimes.runc]
    runtime_type = \"io.containerd.runc.v2\"
    options = { SystemdCgroup = $(if systemd; then echo true; else echo false; fi) }"
file=/etc/containerd/config.toml
if [ "$config" != "$(cat $file.running 2>/dev/null)" ]; then
	[ ! -e $file ] || grep -q '^# Written by consolas' $file || cp -p $file $file.before-consolas
	printf '%s\n' "$config" | put $file
	setsid -w service containerd restart >&2 </dev/null
	cp $file $file.running
fi
