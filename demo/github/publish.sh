#!/bin/sh
# The database file is free while a command runs, so a copy of it is whole.
set -eu
[ -n "${DABBLE_DATABASE:-}" ] || { echo "this target has no file to publish"; exit; }
mkdir -p target/published
cp "$DABBLE_DATABASE" target/published/next
mv target/published/next target/published/github.duckdb
echo "run $DABBLE_RUN_ID is published as target/published/github.duckdb"
