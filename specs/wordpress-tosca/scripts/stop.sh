#!/bin/bash
# Stops $SERVICE.
set -euo pipefail

service "$SERVICE" stop
