package io.verbs4j.conformance.harness;

import io.verbs4j.AddressPath;
import io.verbs4j.Gid;
import io.verbs4j.QueuePairAddress;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InvalidObjectException;
import java.io.NotSerializableException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Copies values between ends: what is serializable, any record of such values, and addresses. */
final class Wire {
  private static final ObjectInputFilter FILTER = filter();

  private Wire() {}

  static byte[] encode(Object value) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new Replacing(bytes)) {
      out.writeObject(value);
    } catch (NotSerializableException e) {
      throw new IllegalArgumentException(
          "a step captures or returns a " + e.getMessage() + ", which cannot leave its end", e);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  static Object decode(byte[] bytes) throws IOException, ClassNotFoundException {
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
      in.setObjectInputFilter(FILTER);
      return in.readObject();
    }
  }

  /** Our own classes, the JDK's plain values, and failures. Any other class is never made. */
  private static ObjectInputFilter filter() {
    ObjectInputFilter listed =
        ObjectInputFilter.Config.createFilter(
            String.join(
                ";",
                "maxdepth=100;maxarray=16777216",
                "io.verbs4j.*;io.verbs4j.conformance.**;io.verbs4j.cli.selftest.*",
                "java.lang.*;java.lang.invoke.SerializedLambda;java.time.Ser;java.time.Duration",
                "java.time.Instant;java.net.Inet*;java.net.SocketAddress",
                "java.util.CollSer;java.util.ImmutableCollections$*;java.util.Collections$*",
                "java.util.ArrayList;java.util.Arrays$ArrayList;java.util.Map$Entry",
                "java.util.HashMap;java.util.LinkedHashMap;java.util.TreeMap;java.util.HashSet",
                "java.util.EnumSet*;java.util.RegularEnumSet",
                "org.opentest4j.ValueWrapper",
                "!*"));
    return info -> {
      Class<?> type = info.serialClass();
      if (type != null && Throwable.class.isAssignableFrom(type)) {
        return ObjectInputFilter.Status.ALLOWED;
      }
      ObjectInputFilter.Status status = listed.checkInput(info);
      if (status == ObjectInputFilter.Status.REJECTED && type != null) {
        // The stream's own refusal does not say of what.
        throw new IllegalArgumentException(type.getName() + " may not travel between ends");
      }
      return status;
    };
  }

  private static final class Replacing extends ObjectOutputStream {
    Replacing(OutputStream out) throws IOException {
      super(out);
      enableReplaceObject(true);
    }

    @Override
    protected Object replaceObject(Object value) throws IOException {
      return switch (value) {
        case Serializable asItIs -> asItIs;
        case Record record -> RecordForm.of(record);
        case AddressPath path -> PathForm.of(path);
        case QueuePairAddress address -> new AddressForm(address.encode());
        default -> value;
      };
    }
  }

  private record RecordForm(Class<?> type, List<Object> values) implements Serializable {
    static RecordForm of(Record record) throws IOException {
      List<Object> values = new ArrayList<>();
      try {
        for (RecordComponent component : record.getClass().getRecordComponents()) {
          Method accessor = component.getAccessor();
          accessor.setAccessible(true);
          values.add(accessor.invoke(record));
        }
      } catch (ReflectiveOperationException e) {
        throw new IOException(e);
      }
      return new RecordForm(record.getClass(), values);
    }

    private Object readResolve() throws InvalidObjectException {
      Class<?>[] types =
          Stream.of(type.getRecordComponents())
              .map(RecordComponent::getType)
              .toArray(Class<?>[]::new);
      try {
        Constructor<?> constructor = type.getDeclaredConstructor(types);
        constructor.setAccessible(true);
        return constructor.newInstance(values.toArray());
      } catch (ReflectiveOperationException e) {
        throw new InvalidObjectException(type.getName(), e);
      }
    }
  }

  @SuppressWarnings("ArrayRecordComponent") // never compared
  private record AddressForm(byte[] encoded) implements Serializable {
    private Object readResolve() {
      return QueuePairAddress.decode(encoded);
    }
  }

  private record PathForm(Gid gid, List<Integer> numbers) implements Serializable {
    static PathForm of(AddressPath path) {
      return new PathForm(
          path.gid(),
          List.of(
              path.lid(),
              path.port(),
              path.gidIndex(),
              path.hopLimit(),
              path.trafficClass(),
              path.flowLabel(),
              path.serviceLevel(),
              path.pathBits(),
              path.staticRate()));
    }

    private Object readResolve() {
      return (gid == null ? AddressPath.toLid(0) : AddressPath.to(gid))
          .withLid(numbers.get(0))
          .withPort(numbers.get(1))
          .withGidIndex(numbers.get(2))
          .withHopLimit(numbers.get(3))
          .withTrafficClass(numbers.get(4))
          .withFlowLabel(numbers.get(5))
          .withServiceLevel(numbers.get(6))
          .withPathBits(numbers.get(7))
          .withStaticRate(numbers.get(8));
    }
  }
}
