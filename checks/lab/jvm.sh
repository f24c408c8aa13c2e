# shellcheck shell=bash disable=SC2154
# Starts JVMs in the guest sooner. Emulation makes loading classes very slow, so a run on this
# machine records an ahead-of-time cache for them. Source it after check.sh.

caches=$root/checks/conformance/target/lab
# The cache must hold no machine code, since the guest has another processor.
guest_jvm_options+=' -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching -XX:-AOTStubCaching'
guest_jvm_options+=' -XX:-BytecodeVerificationRemote -XX:ArchiveRelocationMode=0'

# A cache cannot hold classes from a folder, so the suite's are put in a jar.
suite_java=("$JAVA_HOME/bin/java" --enable-native-access=ALL-UNNAMED -ea
  -cp "$caches/suite.jar:$(printf '%s:' "$root"/checks/conformance/target/lib/*.jar | sed 's/:$//')")

# use_cache NAME NEWER-THAN CMD...: has later guest JVMs use the cache that CMD's JVM records.
use_cache() {
  local cache=$caches/$1.aot
  if [[ ! $cache -nt $2 ]]; then
    mkdir -p "$caches"
    JDK_JAVA_OPTIONS="$guest_jvm_options -XX:AOTCacheOutput=$cache" "${@:3}" >"$caches/$1.log" 2>&1 ||
      fail "cannot record $cache; see $caches/$1.log"
  fi
  guest_jvm_options+=" -XX:AOTCache=$cache"
}

# For JVMs that are started as "${suite_java[@]}".
use_suite_cache() {
  mkdir -p "$caches"
  if [[ ! -f $caches/suite.jar ||
    -n $(find checks/conformance/target/{lib,test-classes} -newer "$caches/suite.jar" -print -quit) ]]; then
    "$JAVA_HOME/bin/jar" --create --no-compress --file "$caches/suite.jar" -C checks/conformance/target/test-classes .
  fi
  use_cache suite "$caches/suite.jar" "${suite_java[@]}" -Dconformance.provider=shm \
    -Dconformance.b.host=here io.verbs4j.conformance.harness.Suite SendTest ListenerTest LifetimeTest
}

# For bin/verbs4j.
use_command_cache() {
  use_cache command cli/target/verbs4j.jar bin/verbs4j devices
}

# For verbs4j selftest. One JVM that is both the suite and its ends loads what all three will.
use_selftest_cache() {
  local jar=$root/cli/target/verbs4j.jar
  use_cache selftest "$jar" "$JAVA_HOME/bin/java" --enable-native-access=ALL-UNNAMED -ea -cp "$jar" \
    -Dconformance.provider=iwarp -Dconformance.b.host=here io.verbs4j.conformance.harness.Suite selftest
}
