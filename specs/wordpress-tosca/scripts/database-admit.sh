#!/bin/bash
# Lets $DB_USER into $DB_NAME from the machine $CLIENT alone.
set -euo pipefail

# As hexadecimal, any password stays data.
hex=$(printf %s "$DB_PASSWORD" | od -An -v -tx1 | tr -d ' \n')
hash=$(mariadb --skip-column-names <<<"SELECT PASSWORD(X'$hex')")
mariadb <<SQL
CREATE OR REPLACE USER '$DB_USER'@'$CLIENT' IDENTIFIED BY PASSWORD '$hash';
GRANT ALL ON \`$DB_NAME\`.* TO '$DB_USER'@'$CLIENT';
SQL
