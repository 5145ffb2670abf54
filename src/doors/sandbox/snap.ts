// Stands in for /usr/bin/snap, which every /snap/bin/NAME is a link to. That asks snapd to set up a
// snap's own confinement, which cannot be done inside another sandbox. A classic snap has none.
export const SNAP_LAUNCHER = String.raw`#!/bin/sh
name=$(basename "$0")
[ "$name" = snap ] && [ "$1" = run ] && name=$2 && shift 2
SNAP_NAME=$(echo "$name" | cut -d. -f1) app=$(echo "$name" | cut -d. -f2)
SNAP=/snap/$SNAP_NAME/current
[ -d "$SNAP" ] || SNAP=/var/lib/snapd$SNAP
command=$(sed -n "/^apps:/,/^[^ ]/p" "$SNAP/meta/snap.yaml" 2>/dev/null |
  sed -n "/^  $app:/,/^  [^ ]/s/^    command: *//p")
if [ -n "$command" ] && grep -q '^confinement: *classic' "$SNAP/meta/snap.yaml"; then
  export SNAP SNAP_NAME SNAP_INSTANCE_NAME=$SNAP_NAME SNAP_USER_DATA=$HOME SNAP_USER_COMMON=$HOME
  exec $SNAP/$command "$@"
fi
echo "remit: $name needs snapd and a snap's own confinement, which cannot start in the sandbox." >&2
[ -z "$command" ] || echo "remit: Its program may run without them: $SNAP/$command" >&2
echo "remit: Install it another way, or run it outside through \"remit proxy\"." >&2
exit 126
`;
