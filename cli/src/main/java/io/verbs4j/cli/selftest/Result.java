package io.verbs4j.cli.selftest;

import io.verbs4j.conformance.harness.Checks.Verdict;
import java.time.Duration;

/** How one check ended. The detail is empty after a pass. */
record Result(String name, Verdict verdict, Duration time, String detail) {}
