# kubernetes BASE REPOSITORY PLUGINS TOOLS VERSION KUBELET CONTAINERD: makes apt, a signed repository laid out like the
# Kubernetes project's; root, the layer that adds its packages to BASE; and a layer, NAME.tar, for each image.
# KUBELET and CONTAINERD are the texts of init scripts.
base=$1 repository=$2 plugins=$3 tools=$4 version=$5 architecture=$(dpkg --print-architecture)
mkdir apt root work merged

package() {
	mkdir -p deb/DEBIAN
	printf 'Package: %s\nVersion: %s-1.1\nArchitecture: %s\nMaintainer: lab\nDepends: %s\nDescription: %s\n' \
		"$1" "$version" "$architecture" "$2" "$1" >deb/DEBIAN/control
	dpkg-deb -Znone --build deb "apt/$1.deb" >/dev/null
	rm -r deb
}
dpkg-deb -x "$plugins"/containernetworking-plugins*.deb plugins
for plugin in bridge host-local loopback portmap; do install -D "plugins/usr/lib/cni/$plugin" "deb/opt/cni/bin/$plugin"; done
package kubernetes-cni libc6
install -D "$tools/kubeadm" deb/usr/bin/kubeadm
package kubeadm libc6
install -D "$tools/kubelet" deb/usr/bin/kubelet
printf %s "$6" | install -D /dev/stdin deb/etc/init.d/kubelet
printf %s "$7" | install -D /dev/stdin deb/etc/init.d/containerd
mkdir -p deb/etc/kubernetes/manifests
package kubelet 'iptables, kubernetes-cni'

(
	cd apt
	for file in *.deb; do
		dpkg-deb --field "$file"
		printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum "$file" | cut -d' ' -f1)"
	done >Packages
	printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" "$(sha256sum Packages | cut -d' ' -f1)" "$(stat -c %s Packages)" >Release
	export GNUPGHOME="$PWD/../keys"
	mkdir -m 700 "$GNUPGHOME"
	gpg --batch --quiet --passphrase '' --quick-generate-key lab ed25519 sign never
	gpg --batch --clearsign --output InRelease Release
	gpg --batch --armor --export >Release.key
)

mount -t overlay -o "lowerdir=$base/root,upperdir=$PWD/root,workdir=$PWD/work" overlay merged
mount --bind -o ro "$repository" merged/mnt
mount --bind -o ro apt merged/media
echo 'deb [trusted=yes] file:/mnt ./' >merged/etc/apt/sources.list
DEBIAN_FRONTEND=noninteractive chroot merged sh -ec 'apt-get update
	apt-get -y install --no-install-recommends containerd ca-certificates wireguard-tools wireguard-go /media/*.deb'
rm merged/etc/apt/sources.list merged/var/lib/apt/lists/*_*

# pack NAME PROGRAM [PATH...]: makes a layer of a program, and of files of the hosts with the libraries that they load.
pack() {
	name=$1
	install -D "$tools/$2" "layer/usr/local/bin/$name"
	shift 2
	# conda-forge's programs need the loader, even those that load nothing.
	for path in "$@" $(chroot merged ldd /bin/true "$@" 2>/dev/null | sed -n 's|^\t[^/]*\(/[^ ]*\) (.*|\1|p' | sort -u); do
		chroot merged tar -ch --hard-dereference "$path" 2>/dev/null | tar -x -C layer
	done
	tar -c --numeric-owner -C layer . >"$name.tar"
	rm -r layer
}
for name in kube-apiserver kube-controller-manager kube-scheduler coredns; do pack $name $name; done
pack etcd etcd-stacked

# The size of the table of connections is the whole machine's, and root here may not lower a score for OOM.
install -D "$tools/kube-proxy" layer/usr/local/sbin/real-kube-proxy
mkdir -p layer/usr/sbin layer/usr/local/bin
for tool in iptables iptables-save iptables-restore; do ln -s xtables-nft-multi "layer/usr/sbin/$tool"; done
cat >kube-proxy <<'END'
#!/bin/sh -e
sed 's/maxPerCore: .*/maxPerCore: 0/; s/oomScoreAdj: .*/oomScoreAdj: 0/' /var/lib/kube-proxy/config.conf >/tmp/config.conf
grep -q 'maxPerCore: 0' /tmp/config.conf
exec real-kube-proxy "$@" --config=/tmp/config.conf
END
tools=$PWD
extensions=/$(cd merged && echo usr/lib/*/xtables)
pack kube-proxy kube-proxy /usr/sbin/xtables-nft-multi "$extensions" "$extensions/libxt_statistic.so"

umount merged/mnt merged/media merged
rm -rf work merged plugins keys kube-proxy
