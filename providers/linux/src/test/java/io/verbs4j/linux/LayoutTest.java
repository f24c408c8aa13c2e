package io.verbs4j.linux;

import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.harness.CCompiler;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.ToIntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Has the C compiler say, from this processor's headers, the numbers that the calls rest on. */
@EnabledOnOs(OS.LINUX)
class LayoutTest {
  private static final String HEADERS =
      """
      #define _GNU_SOURCE
      #include <errno.h>
      #include <fcntl.h>
      #include <linux/magic.h>
      #include <linux/membarrier.h>
      #include <netinet/in.h>
      #include <netinet/udp.h>
      #include <poll.h>
      #include <stddef.h>
      #include <sys/epoll.h>
      #include <sys/mman.h>
      #include <sys/socket.h>
      #include <sys/statfs.h>
      #include <sys/syscall.h>
      #include <sys/un.h>
      #include <unistd.h>
      #ifndef MFD_NOEXEC_SEAL /* Linux 6.3 */
      #define MFD_NOEXEC_SEAL 8
      #endif
      """;

  // The fields that have the names of C's macros.
  private static final String MACRO =
      "(AF|EPOLL|F|FD|MADV|MAP|MFD|MSG|O|SCM|SEEK|SHUT|SO|SOCK|SOL|TMPFS|UDP)_.*"
          + "|E?POLL(IN|OUT|RDHUP)|PROT_(NONE|READ)";

  private final List<Map.Entry<String, Long>> expected = new ArrayList<>();

  @Test
  void systemCallsAndConstantsHaveTheNumbersOfTheHeaders() throws Exception {
    for (SystemCall call : SystemCall.values()) {
      Field number = SystemCall.class.getDeclaredField("number");
      number.setAccessible(true);
      expect("SYS_" + call.name().toLowerCase(Locale.ROOT), number.getInt(call));
    }
    for (Class<?> type :
        List.of(
            Bell.class,
            Descriptors.class,
            Epoll.class,
            Errno.class,
            MemoryFile.class,
            Pages.class,
            SocketAddresses.class,
            SocketMessage.class,
            UdpSocket.class,
            UnixSocket.class)) {
      for (Field field : type.getDeclaredFields()) {
        if (Modifier.isStatic(field.getModifiers())
            && (type == Errno.class || field.getName().matches(MACRO))) {
          expect(field.getName(), constant(type, field.getName()));
        }
      }
    }
    expect("MEMBARRIER_CMD_PRIVATE_EXPEDITED", constant(ProcessFence.class, "PRIVATE_EXPEDITED"));
    expect(
        "MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED",
        constant(ProcessFence.class, "REGISTER_PRIVATE_EXPEDITED"));
    expectInBoth("SOL_IP", "SOL_IPV6", family -> family.level);
    expectInBoth("IP_MTU_DISCOVER", "IPV6_MTU_DISCOVER", family -> family.mtuDiscovery);
    expectInBoth("IP_TOS", "IPV6_TCLASS", family -> family.trafficClass);
    expectInBoth("IP_RECVTOS", "IPV6_RECVTCLASS", family -> family.receiveTrafficClass);
    expectInBoth("IP_TTL", "IPV6_HOPLIMIT", family -> family.hopLimit);
    expectInBoth("IP_TTL", "IPV6_UNICAST_HOPS", family -> family.unicastHopLimit);
    expectInBoth("IP_RECVTTL", "IPV6_RECVHOPLIMIT", family -> family.receiveHopLimit);
    expectInBoth("IP_MULTICAST_TTL", "IPV6_MULTICAST_HOPS", family -> family.multicastHopLimit);
    expectInBoth("IP_MULTICAST_IF", "IPV6_MULTICAST_IF", family -> family.multicastInterface);
    expectInBoth("IP_ADD_MEMBERSHIP", "IPV6_ADD_MEMBERSHIP", family -> family.join);
    expectInBoth("IP_MULTICAST_ALL", "IPV6_MULTICAST_ALL", family -> family.allMulticast);

    compare("numbers", 130);
  }

  @Test
  void structuresHaveTheSizesAndOffsetsOfTheHeaders() throws Exception {
    expect("sizeof(struct epoll_event)", Architecture.current().epollEventSize);
    expect("offsetof(struct epoll_event, data)", Architecture.current().epollDataOffset);
    expect("sizeof(struct timespec)", constant(Epoll.class, "TIMESPEC_SIZE"));
    expect("sizeof(struct sockaddr_in6)", SocketAddresses.SIZE);
    expect("sizeof(struct statfs)", constant(MemoryFile.class, "STATFS_BYTES"));
    expect("sizeof(struct pollfd)", constant(Bell.class, "TIMEOUT"));

    Class<?> vector = MessageVector.class;
    expect("sizeof(struct mmsghdr)", constant(vector, "HEADER_SIZE"));
    expect("offsetof(struct mmsghdr, msg_len)", constant(vector, "TRANSFERRED"));
    expect("offsetof(struct msghdr, msg_namelen)", constant(vector, "NAME_LENGTH"));
    expect("offsetof(struct msghdr, msg_iov)", constant(vector, "VECTOR"));
    expect("offsetof(struct msghdr, msg_iovlen)", constant(vector, "VECTOR_COUNT"));
    expect("sizeof(struct iovec)", constant(vector, "NAME_AT"));
    expect("CMSG_SPACE(sizeof(int))", constant(vector, "OPTION_SIZE"));
    expect("CMSG_LEN(0)", constant(vector, "OPTION_VALUE"));

    Class<?> single = SocketMessage.class;
    for (Class<?> type : List.of(vector, single)) {
      expect("offsetof(struct msghdr, msg_control)", constant(type, "CONTROL"));
      expect("offsetof(struct msghdr, msg_controllen)", constant(type, "CONTROL_LENGTH"));
    }
    expect("offsetof(struct msghdr, msg_iov)", constant(single, "IOV"));
    expect("offsetof(struct msghdr, msg_iovlen)", constant(single, "IOV_COUNT"));
    expect("sizeof(struct msghdr)", constant(single, "IOV_BASE"));
    expect("CMSG_LEN(sizeof(int))", constant(single, "ONE_DESCRIPTOR"));
    expect("offsetof(struct iovec, iov_len)", distance("IOV_BASE", "IOV_LENGTH"));
    expect("offsetof(struct cmsghdr, cmsg_level)", distance("CMSG_LENGTH", "CMSG_LEVEL"));
    expect("offsetof(struct cmsghdr, cmsg_type)", distance("CMSG_LENGTH", "CMSG_TYPE"));
    expect("offsetof(struct pollfd, events)", distance("POLL_DESCRIPTOR", "POLL_EVENTS"));

    compare("structures", 20);
  }

  private static long distance(String from, String to) throws ReflectiveOperationException {
    return constant(SocketMessage.class, to) - constant(SocketMessage.class, from);
  }

  private static long constant(Class<?> type, String name) throws ReflectiveOperationException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field.getLong(null);
  }

  private void expectInBoth(String ipv4, String ipv6, ToIntFunction<UdpSocket.Family> option) {
    expect(ipv4, option.applyAsInt(UdpSocket.Family.IPV4));
    expect(ipv6, option.applyAsInt(UdpSocket.Family.IPV6));
  }

  private void expect(String expression, long value) {
    expected.add(Map.entry(expression, value));
  }

  private void compare(String name, int fewest) throws Exception {
    CCompiler.needsHeaders("libc6-dev", "linux/membarrier.h");
    List<String> expressions = expected.stream().map(Map.Entry::getKey).distinct().toList();
    Map<String, Long> actual = CCompiler.evaluate(name, HEADERS, expressions);
    assertThat(actual.entrySet()).hasSizeGreaterThan(fewest).containsAll(expected);
  }
}
