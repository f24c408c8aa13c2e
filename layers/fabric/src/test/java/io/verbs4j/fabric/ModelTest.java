package io.verbs4j.fabric;

import static io.verbs4j.fabric.Group.ANY_SOURCE;
import static io.verbs4j.fabric.Group.ANY_TAG;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.DeviceOptions;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded operations over real connections, against plain sequential models. */
class ModelTest {
  /** The bytes at which a message leaves the frame, is lent, is offered, and has a second part. */
  private static final int[] THRESHOLDS = {0, 8, 500, 4 << 10, 16 << 10, 32 << 10, 600 << 10};

  private record Message(int source, int destination, int tag, int length, long seed) {
    byte[] body() {
      byte[] body = new byte[length];
      new SplittableRandom(seed).nextBytes(body);
      return body;
    }
  }

  @ParameterizedTest
  @CsvSource({"shm, 1", "shm, 3", "iwarp, 2", "roce, 2"})
  void aFewGroupsDoWhatTheModelsDo(String provider, int size) throws Exception {
    check(options(provider), size, 3);
  }

  static Stream<Arguments> groups() {
    return Stream.of("shm", "iwarp", "roce")
        .flatMap(provider -> IntStream.rangeClosed(1, 9).mapToObj(n -> Arguments.of(provider, n)));
  }

  @Tag("long")
  @ParameterizedTest
  @MethodSource("groups")
  void everyGroupDoes(String provider, int size) throws Exception {
    check(options(provider), size, provider.equals("shm") ? 12 : 5);
  }

  @Test
  void soDoesOneWithAggregators() throws Exception {
    try (Tree tree = new Tree(AggregatorOptions.DEFAULT)) {
      check(tree.options(), 3, 8);
    }
  }

  private static GroupOptions options(String provider) {
    return Ranks.OPTIONS.withDevices(DeviceOptions.DEFAULT.withProviders(provider));
  }

  private static void check(GroupOptions options, int size, int rounds) throws Exception {
    long first = options.devices().providers().toString().hashCode() % 1000 * 1000L + size * 100;
    try (Ranks ranks = new Ranks(size, options)) {
      ranks.run(group -> {
        MemorySegment registered = group.allocate(Scenario.MEMORY_BYTES);
        for (long seed = first; seed < first + rounds; seed++) {
          for (Collective collective : Collective.values()) {
            new Scenario(size, collective, seed * 16 + collective.name().hashCode())
                .run(group, registered);
          }
          exchangeMessages(group, seed, registered);
        }
        split(group, first);
      });
    }
  }

  /**
   * Each receive must get the oldest message that it matches, of the rank that it gets one from.
   */
  private static void exchangeMessages(Group group, long seed, MemorySegment registered)
      throws Exception {
    SplittableRandom shared = new SplittableRandom(seed);
    SplittableRandom own = new SplittableRandom(~seed + group.rank());
    List<Message> due = new ArrayList<>();
    List<CompletableFuture<Void>> sends = new ArrayList<>();
    MemorySegment unused = registered.asSlice(1 << 20);
    for (int i = 0; i < 6 * group.size(); i++) {
      int length = THRESHOLDS[shared.nextInt(THRESHOLDS.length)] + shared.nextInt(-1, 2);
      Message message =
          new Message(
              shared.nextInt(group.size()),
              shared.nextInt(group.size()),
              shared.nextInt(3),
              Math.max(0, length),
              shared.nextLong());
      if (message.destination == group.rank()) {
        due.add(message);
      }
      if (message.source == group.rank()) {
        MemorySegment body = MemorySegment.ofArray(message.body());
        if (own.nextBoolean() && unused.byteSize() >= message.length) {
          body = unused.asSlice(0, message.length).copyFrom(body);
          unused = unused.asSlice(message.length);
        }
        sends.add(
            group.async().send(Data.of(body, DataType.INT8), message.destination, message.tag));
      }
    }
    while (!due.isEmpty()) {
      Message wanted = due.get(own.nextInt(due.size()));
      int source = own.nextBoolean() ? wanted.source : ANY_SOURCE;
      int tag = own.nextBoolean() ? wanted.tag : ANY_TAG;
      try (Arena arena = Arena.ofConfined()) {
        Envelope probed = own.nextBoolean() ? group.probe(source, tag) : null;
        long room = probed == null ? 1 << 20 : probed.count();
        MemorySegment buffer =
            own.nextBoolean() ? arena.allocate(room) : registered.asSlice(0, room);

        Envelope got = group.receive(Data.of(buffer, DataType.INT8), source, tag);

        Message oldest =
            due.stream()
                .filter(
                    m -> m.source == got.source() && (source == ANY_SOURCE || m.source == source))
                .filter(m -> tag == ANY_TAG || m.tag == tag)
                .findFirst()
                .orElseThrow();
        assertThat(got)
            .as("seed %s", seed)
            .isEqualTo(new Envelope(oldest.source, oldest.tag, DataType.INT8, oldest.length))
            .isEqualTo(probed == null ? got : probed);
        assertThat(buffer.asSlice(0, got.count()).mismatch(MemorySegment.ofArray(oldest.body())))
            .isEqualTo(-1);
        due.remove(oldest);
      }
    }
    sends.forEach(CompletableFuture::join);
    group.barrier();
  }

  private static void split(Group group, long seed) throws Exception {
    int[] colours = new SplittableRandom(seed).ints(group.size(), -1, 2).toArray();
    int[] keys = new SplittableRandom(~seed).ints(group.size(), -2, 2).toArray();
    int rank = group.rank();
    int[] expected =
        IntStream.range(0, group.size())
            .filter(other -> colours[other] == colours[rank])
            .boxed()
            .sorted(Comparator.comparingInt(other -> keys[other] * 100 + other))
            .mapToInt(Integer::intValue)
            .toArray();
    try (Group part =
        rank % 2 == 0
            ? group.split(colours[rank], keys[rank])
            : group.async().split(colours[rank], keys[rank]).get()) {
      int[] members = new int[part.size()];
      part.allgather(Data.of(new int[] {rank}), Data.of(members));

      assertThat(members).isEqualTo(expected);
      assertThat(members[part.rank()]).isEqualTo(rank);
    }
  }
}
