package io.verbs4j.ibverbs;

import static io.verbs4j.ibverbs.Quirk.ALWAYS_SIGNALLED;
import static io.verbs4j.ibverbs.Quirk.BLAMES_OWN_CLOSE;
import static io.verbs4j.ibverbs.Quirk.COPIES_IN_POLL;
import static io.verbs4j.ibverbs.Quirk.FLUSHES_IN_THE_CALL;
import static io.verbs4j.ibverbs.Quirk.IGNORES_INLINE;
import static io.verbs4j.ibverbs.Quirk.KERNELS_INVALIDATE_FLAG;
import static io.verbs4j.ibverbs.Quirk.NEEDS_A_BUFFER;
import static io.verbs4j.ibverbs.Quirk.NO_BIND;
import static io.verbs4j.ibverbs.Quirk.NO_DRAIN;
import static io.verbs4j.ibverbs.Quirk.NO_LAST_RECEIVE_EVENT;
import static io.verbs4j.ibverbs.Quirk.NO_POST_AFTER_FAILURE;
import static io.verbs4j.ibverbs.Quirk.NO_QUERY;
import static io.verbs4j.ibverbs.Quirk.NO_REUSE;
import static io.verbs4j.ibverbs.Quirk.NO_SEND_WITH_INVALIDATE;
import static io.verbs4j.ibverbs.Quirk.NO_SOLICITED_ARM;
import static io.verbs4j.ibverbs.Quirk.NO_SOLICITED_FLAG;
import static io.verbs4j.ibverbs.Quirk.OMITS_REPLY_DEPTHS;
import static io.verbs4j.ibverbs.Quirk.OMITS_REQUEST_DEPTHS;
import static io.verbs4j.ibverbs.Quirk.ONLY_VIRTUAL_ADDRESSES;
import static io.verbs4j.ibverbs.Quirk.SOFTWARE;
import static io.verbs4j.ibverbs.Quirk.STAYS_IN_USER_SPACE;
import static io.verbs4j.ibverbs.Quirk.SWAPS_REPLY_DEPTHS;
import static io.verbs4j.ibverbs.Quirk.UNUSABLE_OFFSET;

import io.verbs4j.ibverbs.abi.DeviceLayout.Context;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What we know of each driver in rdma-core, from its source and that of Linux 6.1 and 6.12. Code
 * asks for a {@link Quirk}, never for a name.
 *
 * @param name that of its library, as in {@code libmlx5.so}
 */
record Driver(String name, String devices, List<Quirk> quirks) {
  static final List<Driver> KNOWN =
      List.of(
          known("bnxt_re", "Broadcom NetXtreme", NO_DRAIN, NO_SEND_WITH_INVALIDATE),
          known("cxgb4", "Chelsio T4 to T6"),
          known("efa", "Amazon EFA", ALWAYS_SIGNALLED, NO_SOLICITED_FLAG, NO_SOLICITED_ARM),
          known(
              "erdma",
              "Alibaba eRDMA",
              NO_DRAIN,
              NO_POST_AFTER_FAILURE,
              OMITS_REPLY_DEPTHS,
              OMITS_REQUEST_DEPTHS),
          known("hfi1verbs", "Omni-Path", NO_DRAIN),
          known("hns", "HiSilicon Kunpeng", NO_DRAIN),
          known(
              "ionic", "AMD Pensando, whose kernel driver is too new to have been read", NO_DRAIN),
          known("ipathverbs", "QLogic TrueScale", NO_DRAIN, NO_SEND_WITH_INVALIDATE),
          known(
              "irdma",
              "Intel E810 and X722",
              NO_REUSE,
              NO_DRAIN,
              SWAPS_REPLY_DEPTHS,
              OMITS_REQUEST_DEPTHS),
          known(
              "mana",
              "Azure MANA",
              IGNORES_INLINE,
              NO_QUERY,
              NO_DRAIN,
              NO_BIND,
              NO_SEND_WITH_INVALIDATE,
              NO_POST_AFTER_FAILURE),
          known("mlx4", "NVIDIA ConnectX-3"),
          known(
              "mlx5", "NVIDIA ConnectX-4 and later", STAYS_IN_USER_SPACE, COPIES_IN_POLL, NO_DRAIN),
          known("mthca", "Mellanox InfiniHost", NO_SEND_WITH_INVALIDATE),
          known("ocrdma", "Emulex OneConnect", NO_SEND_WITH_INVALIDATE, NO_POST_AFTER_FAILURE),
          known("qedr", "Marvell FastLinQ", NO_LAST_RECEIVE_EVENT, SWAPS_REPLY_DEPTHS),
          known("rxe", "Linux Soft-RoCE", SOFTWARE, KERNELS_INVALIDATE_FLAG),
          known(
              "siw",
              "Linux Soft-iWARP",
              SOFTWARE,
              NO_LAST_RECEIVE_EVENT,
              NO_SOLICITED_ARM,
              NEEDS_A_BUFFER,
              ONLY_VIRTUAL_ADDRESSES,
              FLUSHES_IN_THE_CALL,
              BLAMES_OWN_CLOSE,
              UNUSABLE_OFFSET,
              SWAPS_REPLY_DEPTHS),
          known("vmw_pvrdma", "VMware PVRDMA", NO_DRAIN, NO_SEND_WITH_INVALIDATE));

  private static final Pattern LIBRARY = Pattern.compile("(?:^|/)lib(\\w+)[^/]*$");

  /**
   * The driver whose library polls for a context. Names of devices can be changed, and a vendor's
   * id covers several drivers.
   */
  static Driver of(long context) {
    return ofLibrary(Native.libraryOf(Context.POLL.get(context)));
  }

  static Driver ofLibrary(String file) {
    Matcher library = LIBRARY.matcher(file);
    String name = library.find() ? library.group(1) : "unknown";
    return KNOWN.stream()
        .filter(driver -> driver.name.equals(name))
        .findAny()
        .orElse(new Driver(name, "a driver that verbs4j knows nothing of", List.of()));
  }

  boolean has(Quirk quirk) {
    return quirks.contains(quirk);
  }

  /** One line for each known fact about the driver. */
  List<String> notes() {
    List<String> notes = new ArrayList<>(List.of(devices));
    quirks.forEach(quirk -> notes.add(quirk.text));
    return List.copyOf(notes);
  }

  private static Driver known(String name, String devices, Quirk... quirks) {
    return new Driver(name, devices, List.of(quirks));
  }
}
