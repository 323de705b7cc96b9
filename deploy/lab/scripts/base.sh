# Makes root: a minimal Debian 12 that can be logged in to. lists holds what its mirror offers.
debootstrap --variant=minbase --include=openssh-server,sudo,iproute2,procps bookworm "$PWD/root"
mkdir -p lists/partial
mv root/etc/apt/sources.list .
apt-get -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$PWD/lists" \
	-o Dir::Cache="$PWD/root/var/cache/apt" -o APT::Sandbox::User=root -o Acquire::Languages=none --error-on=any update
cd root
rm -rf etc/ssh/ssh_host_* etc/rc2.d/* var/cache/apt/*.bin var/cache/apt/archives/*.deb var/lib/apt/lists/*_* usr/share/doc/* usr/share/locale/*
echo force-unsafe-io >etc/dpkg/dpkg.cfg.d/lab
