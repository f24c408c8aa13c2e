package io.verbs4j;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Values for some attributes of a queue pair. Immutable; {@link #with} gives a copy. */
public final class Attributes {
  /** No attribute. */
  public static final Attributes NONE = new Attributes(Map.of());

  private final Map<Attribute<?>, Object> values;

  private Attributes(Map<Attribute<?>, Object> values) {
    this.values = values;
  }

  /**
   * A set of one attribute.
   *
   * @throws IllegalArgumentException if the attribute can never have that value
   */
  public static <T> Attributes of(Attribute<T> attribute, T value) {
    return NONE.with(attribute, value);
  }

  /**
   * These attributes and one more.
   *
   * @throws IllegalArgumentException if the attribute can never have that value
   */
  public <T> Attributes with(Attribute<T> attribute, T value) {
    return with(new Attributes(Map.of(attribute, attribute.checked(value))));
  }

  /** These attributes and the others, whose values win. */
  public Attributes with(Attributes others) {
    Map<Attribute<?>, Object> merged = new LinkedHashMap<>(values);
    merged.putAll(others.values);
    return new Attributes(merged);
  }

  /** These attributes less one. */
  public Attributes without(Attribute<?> attribute) {
    Map<Attribute<?>, Object> rest = new LinkedHashMap<>(values);
    rest.remove(attribute);
    return new Attributes(rest);
  }

  /** The attributes that have a value. */
  public Set<Attribute<?>> present() {
    return Collections.unmodifiableSet(values.keySet());
  }

  /** Whether the attribute has a value. */
  public boolean has(Attribute<?> attribute) {
    return values.containsKey(attribute);
  }

  /**
   * The attribute's value.
   *
   * @throws IllegalStateException if it has none
   */
  @SuppressWarnings("unchecked") // with() stores only a T under an Attribute<T>
  public <T> T get(Attribute<T> attribute) {
    Object value = values.get(attribute);
    if (value == null) {
      throw new IllegalStateException(attribute + " has not been set");
    }
    return (T) value;
  }

  /** The attribute's value, or the fallback if it has none. */
  public <T> T getOrDefault(Attribute<T> attribute, T fallback) {
    return has(attribute) ? get(attribute) : fallback;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Attributes attributes && values.equals(attributes.values);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
  }

  @Override
  public String toString() {
    return values.toString();
  }
}
