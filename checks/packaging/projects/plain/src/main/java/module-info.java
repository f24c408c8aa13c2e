module org.example.plain {
  requires io.verbs4j;

  exports org.example.plain;
}
