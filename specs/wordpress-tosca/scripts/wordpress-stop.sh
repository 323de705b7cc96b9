#!/bin/bash
# Takes WordPress out of Apache.
set -euo pipefail

a2dissite -q wordpress
service apache2 restart
