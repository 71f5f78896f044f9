#!/usr/bin/env bash
# Runs every test on each supported Node, on SQLite and on PostgreSQL, and then tries every way of installing.
set -euo pipefail
cd "$(dirname "$0")/.."

node scripts/ensure-built.js
for version in 20 24; do
  node scripts/on-node.js "$version" node scripts/postgres.js npx vitest run
done
npm run test:install
