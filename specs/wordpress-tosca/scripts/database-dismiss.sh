#!/bin/bash
# Takes back what database-admit.sh gave.
set -euo pipefail

mariadb <<<"DROP USER IF EXISTS '$DB_USER'@'$CLIENT'"
