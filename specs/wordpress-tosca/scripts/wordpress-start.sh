#!/bin/bash
# Lets Apache serve WordPress.
set -euo pipefail

a2dissite -q 000-default
a2ensite -q wordpress
service apache2 restart
