# shellcheck shell=bash disable=SC2154
# Builds runnable jars on demand, for the scripts beside this file. They set $root and source it.

# shellcheck source=bin/toolchain.sh
. "$root/bin/toolchain.sh"

# Source folders count as well as files, because deleting a file changes only its folder.
is_stale() {
  [[ -f $jar ]] || return 0
  local other unrelated=()
  for other in cli examples checks/{benchmarks,conformance,harness,packaging,programs,soak,stress}; do
    # The benchmarks are built on the command's code, and run the programs. The command holds the suite.
    [[ $module/ == "$other"/* ||
      $module:$other =~ ^(checks/benchmarks:(cli|checks/programs)|cli:checks/(conformance|harness))$ ]] ||
      unrelated+=(-o -path "./$other")
  done
  [[ -n $(cd "$root" && find . \
    \( -path './.*' "${unrelated[@]}" -o -path '*/src/test' -o -name target \) -prune \
    -o \( -name pom.xml -o -path '*/src/main/*' \) -newer "$jar" -print) ]]
}

# The kernel drops this lock however its holder dies. macOS has Perl but no flock command.
lock_standard_input() {
  if command -v flock >/dev/null; then
    flock 0
  else
    perl -e 'use Fcntl ":flock"; flock(STDIN, LOCK_EX) or die "flock: $!\n"'
  fi
}

# Renames the jar into place, so that nobody runs half of one and running commands keep theirs.
build() {
  require_maven
  echo "verbs4j: building ${jar#"$root"/} ..."
  touch "$jar.started"
  # Else Maven ends with an escape sequence, which lands in front of the program's first line.
  (cd "$root" && MAVEN_OPTS="-Djansi.noreset=true ${MAVEN_OPTS:-}" mvn --batch-mode --quiet -Dquick \
    -Dmaven.test.skip=true "-Dexecutable.jar=$jar.new" --projects "$module" --also-make package) || fail "the build failed."
  # A source saved during the build must still look newer than the jar.
  touch -r "$jar.started" "$jar.new"
  mv -f "$jar.new" "$jar"
}

# require_jar MODULE NAME: sets $jar to that jar of that module, built if it is missing or stale.
require_jar() {
  local module=$1
  jar=$root/$module/target/$2
  require_jdk
  if is_stale; then
    if mkdir -p "${jar%/*}" 2>/dev/null && [[ -w ${jar%/*} ]]; then
      {
        lock_standard_input <&9
        if is_stale; then build; fi
      } 9>"$jar.lock" </dev/null >&2
    elif [[ -f $jar ]]; then
      echo "verbs4j: the sources are newer than the jar, but $root is read-only; running it as it is." >&2
    else
      fail "$jar is not built, and $root is read-only."
    fi
  fi
}
