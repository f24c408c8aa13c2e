package io.verbs4j.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.RecvByteBufAllocator;
import io.verbs4j.channel.ChannelOptions;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A config that also accepts socket options, so that code written for sockets can set them. As a
 * socket does, it reports the value in effect, which may differ from the value set.
 */
abstract class RdmaConfig extends DefaultChannelConfig {
  private final Map<ChannelOption<?>, Object> values;
  private volatile @Nullable ChannelOptions fixedOptions;

  RdmaConfig(
      Channel channel, RecvByteBufAllocator buffers, Map<ChannelOption<?>, Object> defaults) {
    super(channel, buffers);
    values = new ConcurrentHashMap<>(defaults);
  }

  @Override
  public final Map<ChannelOption<?>, Object> getOptions() {
    Map<ChannelOption<?>, Object> all = super.getOptions();
    values.keySet().forEach(option -> all.put(option, valueOf(option)));
    return all;
  }

  @Override
  public final <T> T getOption(ChannelOption<T> option) {
    return values.containsKey(option) ? valueOf(option) : super.getOption(option);
  }

  @Override
  public final <T> boolean setOption(ChannelOption<T> option, T value) {
    validate(option, value);
    return values.replace(option, value) != null || super.setOption(option, value);
  }

  /**
   * Fixes the options that the channel was bound or connected with; later settings do not change
   * them.
   */
  final void fixOptions(ChannelOptions options) {
    fixedOptions = options;
  }

  final boolean hasFixedOptions() {
    return fixedOptions != null;
  }

  /** The options in effect. */
  final ChannelOptions options() {
    ChannelOptions fixed = fixedOptions;
    return fixed != null ? fixed : asked(RdmaChannelOption.OPTIONS);
  }

  /** The value in effect for an option, or null if that is simply the value that was set. */
  abstract @Nullable Object inEffect(ChannelOption<?> option);

  @SuppressWarnings("unchecked") // setOption stores only a T under a ChannelOption<T>
  final <T> T asked(ChannelOption<T> option) {
    return (T) Objects.requireNonNull(values.get(option));
  }

  @SuppressWarnings("unchecked") // inEffect gives the option's type
  final <T> T valueOf(ChannelOption<T> option) {
    Object value = inEffect(option);
    return value != null ? (T) value : asked(option);
  }
}
