# shellcheck shell=bash disable=SC2034
# What the scripts in lab/checks share. Sourcing it moves to the top of the checkout.

root=$(CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cd "$root" || exit
# shellcheck source=bin/toolchain.sh
. bin/toolchain.sh
require_jdk
JAVA_HOME=$(realpath "$JAVA_HOME")

# The addresses of each link, by the name of the guest's device.
declare -A guest4=([rxe0]=192.0.2.2 [siw0]=198.51.100.2) guest6=([rxe0]=2001:db8:1::2 [siw0]=2001:db8:2::2)
declare -A host4=([rxe0]=192.0.2.1 [siw0]=198.51.100.1) host6=([rxe0]=2001:db8:1::1 [siw0]=2001:db8:2::1)

# Under emulation, the optimising compiler and a parallel collector cost more than they give.
guest_jvm_options='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData'

# Whether a check is to run whole, and not only the part that CI has time for.
full=${RDMA_LAB_FULL:-false}

# guest SECONDS CMD...: runs a command in the guest, in the read-only checkout.
guest() {
  RDMA_LAB_TIMEOUT=$1 lab/rdma-lab guest \
    env "JAVA_HOME=$JAVA_HOME" "JDK_JAVA_OPTIONS=$guest_jvm_options" "${@:2}"
}

# host SECONDS CMD...: runs a command on this machine, on the guest's network.
host() {
  lab/rdma-lab host timeout -k 5 "$@"
}

# await_listener PORT: waits until a program in the guest listens on that port of an RDMA device.
await_listener() {
  guest 120 bash -c "until rdma resource show cm_id | grep -q 'LISTEN.*:$1 '; do sleep 0.2; done" ||
    fail "nothing in the guest listens on port $1."
}
