#!/bin/bash
# Lets MariaDB listen on the private $ADDRESS and $PORT.
set -euo pipefail

cat >/etc/mysql/mariadb.conf.d/90-listen.cnf <<SETTINGS
[mysqld]
bind-address = $ADDRESS
port = $PORT
skip-name-resolve
SETTINGS
