#!/bin/bash
# Starts $SERVICE with its present settings, though its package may have started it already.
set -euo pipefail

service "$SERVICE" restart
