#!/bin/bash
# Installs $PACKAGES. It may be run again after it was cut short.
set -euo pipefail

export DEBIAN_FRONTEND=noninteractive
read -ra packages <<<"$PACKAGES"
dpkg --configure -a
apt-get -q update
apt-get -qy -o DPkg::Lock::Timeout=300 install --no-install-recommends "${packages[@]}"
