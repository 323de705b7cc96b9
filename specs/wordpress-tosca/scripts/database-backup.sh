#!/bin/bash
# Dumps $DB_NAME into /var/backups.
set -euo pipefail

umask 077
mkdir -p /var/backups
file=/var/backups/$DB_NAME-$(date -u +%Y%m%dT%H%M%SZ).sql.gz
mariadb-dump --single-transaction "$DB_NAME" | gzip >"$file.part"
mv "$file.part" "$file"
echo "Wrote $file"
