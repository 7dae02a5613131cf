#!/bin/sh
# Adds each secret that the file lacks, and changes none: Postgres keeps the passwords of its first start.
set -eu
file=${1:-.env}
umask 077
touch "$file"
chmod 600 "$file"
[ -z "$(tail -c 1 "$file")" ] || echo >>"$file"
for name in AUTOAXIOM_API_TOKEN RAY_AUTH_TOKEN POSTGRES_PASSWORD GRAFANA_PASSWORD GRAFANA_DATABASE_PASSWORD; do
    grep -q "^$name=." "$file" || echo "$name=$(od -An -v -N32 -tx1 /dev/urandom | tr -d ' \n')" >>"$file"
done
