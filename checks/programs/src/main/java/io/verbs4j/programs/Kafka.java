package io.verbs4j.programs;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Time;

/** One broker. A message is produced and then consumed, as in Kafka's own end-to-end measure. */
final class Kafka implements Service {
  private static final Duration PATIENCE = Duration.ofSeconds(60);
  // Below those that the kernel hands out, and apart for two brokers in one network.
  private static final int PORT = 10_000 + 2 * (int) (ProcessHandle.current().pid() % 5000);

  @Override
  public int serve(String host, Path folder) throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("server.properties"),
            """
            process.roles=broker,controller
            node.id=1
            listeners=PLAINTEXT://%1$s:%2$s,CONTROLLER://%1$s:%3$s
            controller.listener.names=CONTROLLER
            controller.quorum.voters=1@%1$s:%3$s
            log.dirs=%4$s
            """
                .formatted(host, PORT, PORT + 1, folder.resolve("log")));
    String[] format = {"format", "-t", "" + Uuid.randomUuid(), "-c", "" + file};
    StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream()));
    Properties settings = new Properties();
    settings.load(new StringReader(Files.readString(file)));
    new KafkaRaftServer(KafkaConfig.fromProps(settings), Time.SYSTEM).startup();
    return PORT;
  }

  @Override
  public Client connect(String host, int port, Path folder) {
    String broker = host + ":" + port;
    TopicPartition topic = new TopicPartition(UUID.randomUUID().toString(), 0);
    KafkaProducer<byte[], byte[]> producer =
        new KafkaProducer<>(
            Map.of("bootstrap.servers", broker, "linger.ms", 0),
            new ByteArraySerializer(),
            new ByteArraySerializer());
    KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(
            Map.of("bootstrap.servers", broker, "auto.offset.reset", "earliest"),
            new ByteArrayDeserializer(),
            new ByteArrayDeserializer());
    var _ = producer.partitionsFor(topic.topic());
    consumer.assign(List.of(topic));
    return message -> {
      producer.send(new ProducerRecord<>(topic.topic(), message)).get();
      for (ConsumerRecord<byte[], byte[]> record : consumer.poll(PATIENCE)) {
        return record.value();
      }
      throw new IOException("no record came in " + PATIENCE);
    };
  }
}
