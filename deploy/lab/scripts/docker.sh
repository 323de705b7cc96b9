# docker BASE REPOSITORY: makes root, the layer that adds Docker to BASE.
mkdir root work merged
mount -t overlay -o "lowerdir=$1/root,upperdir=$PWD/root,workdir=$PWD/work" overlay merged
mount --bind -o ro "$2" merged/mnt
echo 'deb [trusted=yes] file:/mnt ./' >merged/etc/apt/sources.list
# With no init in the root, the packages start no service.
DEBIAN_FRONTEND=noninteractive chroot merged sh -ec 'apt-get update; apt-get -y install --no-install-recommends docker.io'
rm merged/etc/apt/sources.list merged/var/lib/apt/lists/*_*
