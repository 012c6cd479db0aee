#!/bin/sh
# Guards the real filesystem server with filesystem.yaml, in a temporary folder.
# Needs Node.js. Usage: filesystem.sh [PATH/TO/sluice]
set -eu

program=${1:-sluice}
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir "$root/workspace"
sed "s|/srv/app|$root|" "$(dirname "$0")/filesystem.yaml" >"$root/policy.yaml"
export SLUICE_HOME="$root/state"

# call STATUS ARG... makes a call that is expected to exit with STATUS. The
# server may write anywhere under $root, so only the policy stops it.
call() {
	want=$1 got=0
	shift
	"$program" call -c "$root/policy.yaml" --name files "$@" \
		-- npx -y @modelcontextprotocol/server-filesystem "$root" 2>"$root/stderr" || got=$?
	if [ "$got" != "$want" ] || grep -q '^sluice: ' "$root/stderr"; then
		cat "$root/stderr" >&2
		exit 1
	fi
}

echo "# A write inside the allowed folder"
call 0 write_file path="$root/workspace/notes.txt" content=hello

printf '\n# A write outside it\n'
call 1 write_file path="$root/escape.txt" content=hello

printf '\n# A loop, against a limit of 5 writes a minute\n'
call 1 --repeat 6 write_file path="$root/workspace/loop.txt" content=again

printf '\n# sluice log\n'
"$program" log

printf '\n# sluice status\n'
"$program" status

printf '\n# sluice log verify\n'
"$program" log verify
