package io.verbs4j.ibverbs;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import io.verbs4j.Access;
import io.verbs4j.AsyncEvent;
import io.verbs4j.CompletionOpcode;
import io.verbs4j.CompletionStatus;
import io.verbs4j.ConnectionEvent;
import io.verbs4j.PortSpace;
import io.verbs4j.PostFlags;
import io.verbs4j.QueuePairState;
import io.verbs4j.QueuePairType;
import io.verbs4j.harness.CCompiler;
import io.verbs4j.ibverbs.abi.Constants;
import io.verbs4j.ibverbs.abi.ControlLayout;
import io.verbs4j.ibverbs.abi.DataLayout;
import io.verbs4j.ibverbs.abi.DeviceLayout;
import io.verbs4j.ibverbs.abi.Extension;
import io.verbs4j.ibverbs.abi.Field;
import io.verbs4j.ibverbs.abi.ManagerLayout;
import io.verbs4j.ibverbs.abi.Paths;
import io.verbs4j.ibverbs.abi.Struct;
import io.verbs4j.linux.Errno;
import io.verbs4j.spi.Opcodes;
import io.verbs4j.spi.QueuePairContext;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Has the C compiler say, from the system's headers, every number that the binding holds. */
@SuppressWarnings("restricted")
class LayoutTest {
  /** C expressions, and what the binding takes each to be. */
  private final Map<String, Long> expected = new LinkedHashMap<>();

  @Test
  void structuresHaveTheSizesAndOffsetsOfTheHeaders() throws Exception {
    for (Class<?> group :
        List.of(DeviceLayout.class, ControlLayout.class, DataLayout.class, ManagerLayout.class)) {
      for (Class<?> layout : group.getDeclaredClasses()) {
        expectLayout(layout);
      }
    }
    String context = "offsetof(struct verbs_context, context)";
    for (Extension extension : Extension.values()) {
      expect(
          context + " - offsetof(struct verbs_context, " + extension.member() + ")",
          extension.distance);
    }
    expect(context + " - offsetof(struct verbs_context, sz)", Extension.SIZE_DISTANCE);
    expect("sizeof(struct verbs_context) - " + context, DeviceLayout.Context.STRUCT.size());
    expect("__VERBS_ABI_IS_EXTENDED", Extension.EXTENDED_ABI);
    // These are used as their prefixes.
    expect("offsetof(struct ibv_qp_init_attr_ex, qp_type)", ControlLayout.QpInit.TYPE.offset());
    expect("offsetof(struct ibv_device_attr_ex, orig_attr)", 0);
    expect("offsetof(struct ibv_cq_ex, cqe)", ControlLayout.Cq.SIZE.offset());

    compare("structures", 400);
  }

  @Test
  @Tag("WC-9")
  void constantsHaveTheValuesOfTheHeaders() throws Exception {
    for (Class<?> constants : List.of(Constants.class, Errno.class)) {
      for (var constant : constants.getDeclaredFields()) {
        if (Modifier.isStatic(constant.getModifiers()) && constant.getType() == int.class) {
          expect(constant.getName(), constant.getInt(null));
        }
      }
    }
    expect("IBV_WC_GRH", QueuePairContext.GLOBAL_HEADER);
    expect("IBV_WC_WITH_IMM", QueuePairContext.WITH_IMMEDIATE);
    expect("IBV_WC_WITH_INV", QueuePairContext.WITH_INVALIDATE);

    for (int bytes = 256; bytes <= 4096; bytes *= 2) {
      expect("IBV_MTU_" + bytes, Paths.mtuCode(bytes));
    }

    compare("constants", 100);
  }

  /** These pass between core and the driver untranslated. */
  @Test
  void theCodesOfTheApiAreThoseOfTheHeaders() throws Exception {
    Map.ofEntries(
            entry("RDMA_WRITE", Opcodes.WRITE),
            entry("RDMA_WRITE_WITH_IMM", Opcodes.WRITE_WITH_IMMEDIATE),
            entry("SEND", Opcodes.SEND),
            entry("SEND_WITH_IMM", Opcodes.SEND_WITH_IMMEDIATE),
            entry("RDMA_READ", Opcodes.READ),
            entry("ATOMIC_CMP_AND_SWP", Opcodes.COMPARE_AND_SWAP),
            entry("ATOMIC_FETCH_AND_ADD", Opcodes.FETCH_AND_ADD),
            entry("LOCAL_INV", Opcodes.LOCAL_INVALIDATE),
            entry("BIND_MW", Opcodes.BIND_WINDOW),
            entry("SEND_WITH_INV", Opcodes.SEND_WITH_INVALIDATE))
        .forEach((name, code) -> expect("IBV_WR_" + name, code));
    expect("IBV_SEND_FENCE", PostFlags.FENCE);
    expect("IBV_SEND_SOLICITED", PostFlags.SOLICITED);
    expectEach(
        Stream.of(Access.values()).filter(right -> right != Access.READ_SINK),
        Access::code,
        "IBV_ACCESS_",
        "LOCAL_WRITE REMOTE_WRITE REMOTE_READ REMOTE_ATOMIC MW_BIND ZERO_BASED ON_DEMAND"
            + " RELAXED_ORDERING");
    expectEach(
        Stream.of(CompletionOpcode.values()),
        CompletionOpcode::code,
        "IBV_WC_",
        "SEND RDMA_WRITE RDMA_READ COMP_SWAP FETCH_ADD BIND_MW LOCAL_INV RECV RECV_RDMA_WITH_IMM");
    expectEach(
        Stream.of(CompletionStatus.values()),
        CompletionStatus::code,
        "IBV_WC_",
        "SUCCESS LOC_LEN_ERR LOC_QP_OP_ERR LOC_PROT_ERR WR_FLUSH_ERR MW_BIND_ERR BAD_RESP_ERR"
            + " LOC_ACCESS_ERR REM_INV_REQ_ERR REM_ACCESS_ERR REM_OP_ERR RETRY_EXC_ERR"
            + " RNR_RETRY_EXC_ERR REM_ABORT_ERR FATAL_ERR RESP_TIMEOUT_ERR GENERAL_ERR");
    expectEach(
        Stream.of(QueuePairState.values()),
        QueuePairState::code,
        "IBV_QPS_",
        "RESET INIT RTR RTS SQD SQE ERR");
    expectEach(Stream.of(QueuePairType.values()), QueuePairType::code, "IBV_QPT_", "RC UC UD");
    expectEach(Stream.of(PortSpace.values()), PortSpace::code, "RDMA_PS_", "TCP UDP IB IPOIB");
    expectEach(
        Stream.of(AsyncEvent.Type.values()).filter(type -> type != AsyncEvent.Type.OTHER),
        AsyncEvent.Type::code,
        "IBV_EVENT_",
        "CQ_ERR QP_FATAL QP_REQ_ERR QP_ACCESS_ERR COMM_EST SQ_DRAINED DEVICE_FATAL PORT_ACTIVE"
            + " PORT_ERR SRQ_ERR SRQ_LIMIT_REACHED QP_LAST_WQE_REACHED");
    expectEach(
        Stream.of(ConnectionEvent.Type.values()),
        ConnectionEvent.Type::code,
        "RDMA_CM_EVENT_",
        "ADDR_RESOLVED ADDR_ERROR ROUTE_RESOLVED ROUTE_ERROR CONNECT_REQUEST CONNECT_RESPONSE"
            + " CONNECT_ERROR UNREACHABLE REJECTED ESTABLISHED DISCONNECTED DEVICE_REMOVAL"
            + " MULTICAST_JOIN MULTICAST_ERROR ADDR_CHANGE TIMEWAIT_EXIT");

    compare("codes", 80);
  }

  /** libibverbs also exports the functions of its version 1.0, which take other structures. */
  @Test
  void lookingUpAFunctionGivesTheVersionThatTheLinkerChooses() throws Exception {
    Gcc.assumeInstalled();
    Map<Library, String> files =
        Map.of(
            Library.VERBS,
            "libibverbs.so.1",
            Library.MANAGER,
            "librdmacm.so.1",
            Library.MLX5,
            "libmlx5.so.1");
    for (Call call : Call.values()) {
      SymbolLookup library = SymbolLookup.libraryLookup(files.get(call.library()), Arena.global());
      expect("&" + call.symbol(), library.findOrThrow(call.symbol()).address());
    }

    compare("functions", 50);
  }

  private void expect(String expression, long value) {
    expected.put(expression, value);
  }

  private void expectLayout(Class<?> layout) throws ReflectiveOperationException {
    Struct struct = (Struct) layout.getField("STRUCT").get(null);
    String type = "struct " + struct.name();
    // A later release may append to a growing structure.
    expect(
        (struct.growing() ? "MIN(sizeof(%s), " + struct.size() + ")" : "sizeof(%s)")
            .replace("%s", type),
        struct.size());
    for (var constant : layout.getFields()) {
      if (constant.get(null) instanceof Field field) {
        expect("offsetof(%s, %s)".formatted(type, field.name()), field.offset());
        expect("sizeof(((%s *)0)->%s)".formatted(type, field.name()), field.size());
        assertThat(field.offset() + field.size())
            .as(field.name())
            .isLessThanOrEqualTo(struct.size());
      }
    }
  }

  private <T> void expectEach(
      Stream<T> constants, ToIntFunction<T> code, String prefix, String namesInOrder) {
    List<String> names = new ArrayList<>(List.of(namesInOrder.split(" ")));
    constants.forEachOrdered(
        constant -> expect(prefix + names.removeFirst(), code.applyAsInt(constant)));
    assertThat(names).isEmpty();
  }

  private void compare(String name, int fewest) throws Exception {
    Gcc.assumeInstalled();
    String headers =
        """
        #include <errno.h>
        #include <infiniband/mlx5dv.h>
        #include <infiniband/verbs.h>
        #include <netdb.h>
        #include <rdma/rdma_cma.h>
        #include <stddef.h>
        #include <sys/param.h>
        """;
    Map<String, Long> actual =
        CCompiler.evaluate(name, headers, expected.keySet(), "-libverbs", "-lrdmacm", "-lmlx5");
    assertThat(actual).hasSizeGreaterThan(fewest).containsAllEntriesOf(expected);
  }
}
