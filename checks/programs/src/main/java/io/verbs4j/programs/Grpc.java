package io.verbs4j.programs;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;

/** Blocking unary calls of {@code grpc-netty-shaded}, on NIO and otherwise as it comes. */
final class Grpc implements Service {
  static final String NO_NATIVE = "io.grpc.netty.shaded.io.netty.transport.noNative";

  private static final MethodDescriptor.Marshaller<byte[]> BYTES =
      new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(byte[] value) {
          return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
          try {
            return stream.readAllBytes();
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        }
      };
  private static final MethodDescriptor<byte[], byte[]> ECHO =
      MethodDescriptor.newBuilder(BYTES, BYTES)
          .setType(MethodDescriptor.MethodType.UNARY)
          .setFullMethodName("Mirror/Echo")
          .build();

  Grpc() {
    System.getProperties().putIfAbsent(NO_NATIVE, "true");
  }

  @Override
  public int serve(String host, Path folder) throws IOException {
    ServerServiceDefinition mirror =
        ServerServiceDefinition.builder("Mirror")
            .addMethod(
                ECHO,
                ServerCalls.asyncUnaryCall((message, reply) -> {
                  reply.onNext(message);
                  reply.onCompleted();
                }))
            .build();
    return NettyServerBuilder.forAddress(new InetSocketAddress(host, 0))
        .addService(mirror)
        .build()
        .start()
        .getPort();
  }

  @Override
  public Client connect(String host, int port, Path folder) {
    ManagedChannel channel = open(host, port);
    return message -> ClientCalls.blockingUnaryCall(channel, ECHO, CallOptions.DEFAULT, message);
  }

  @Override
  public Client connectEachTime(String host, int port, Path folder) {
    return message -> {
      ManagedChannel channel = open(host, port);
      try {
        return ClientCalls.blockingUnaryCall(channel, ECHO, CallOptions.DEFAULT, message);
      } finally {
        channel.shutdown();
      }
    };
  }

  private static ManagedChannel open(String host, int port) {
    return NettyChannelBuilder.forAddress(new InetSocketAddress(host, port)).usePlaintext().build();
  }
}
