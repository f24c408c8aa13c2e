package io.verbs4j.programs;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.security.KeyStore;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.eclipse.jetty.alpn.server.ALPNServerConnectionFactory;
import org.eclipse.jetty.http2.server.HTTP2ServerConnectionFactory;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.ssl.SslContextFactory;

/** Jetty and the JDK's {@link HttpClient}: HTTP/1.1 in the clear, or HTTP/2 with TLS. */
final class Http implements Service {
  private static final String PASSWORD = "for-this-run";
  private static final String KEYS = "keys.p12";

  private final boolean secure;

  Http(boolean secure) {
    this.secure = secure;
  }

  @Override
  public int serve(String host, Path folder) throws Exception {
    Server server = new Server();
    ServerConnector connector =
        secure
            ? new ServerConnector(
                server,
                newKeys(host, folder),
                new ALPNServerConnectionFactory(),
                new HTTP2ServerConnectionFactory(new HttpConfiguration()))
            : new ServerConnector(server);
    connector.setHost(host);
    server.addConnector(connector);
    server.setHandler(
        new Handler.Abstract() {
          @Override
          public boolean handle(Request request, Response response, Callback done)
              throws IOException {
            if (request.getHttpURI().getPath().equals("/last")) {
              response.getHeaders().put("Connection", "close");
            }
            response.write(true, Content.Source.asByteBuffer(request), done);
            return true;
          }
        });
    server.start();
    return connector.getLocalPort();
  }

  @Override
  public Client connect(String host, int port, Path folder) throws Exception {
    return client(host + ":" + port + "/", folder);
  }

  @Override
  public Client connectEachTime(String host, int port, Path folder) throws Exception {
    return client(host + ":" + port + "/last", folder);
  }

  private Client client(String target, Path folder) throws Exception {
    HttpClient.Version version = secure ? HttpClient.Version.HTTP_2 : HttpClient.Version.HTTP_1_1;
    HttpClient.Builder builder = HttpClient.newBuilder().version(version);
    HttpClient client = (secure ? builder.sslContext(trusting(folder)) : builder).build();
    URI uri = URI.create((secure ? "https://" : "http://") + target);
    return message -> {
      HttpResponse<byte[]> response =
          client.send(
              HttpRequest.newBuilder(uri)
                  .POST(HttpRequest.BodyPublishers.ofByteArray(message))
                  .build(),
              HttpResponse.BodyHandlers.ofByteArray());
      if (response.version() != version) {
        throw new IOException("it came over " + response.version());
      }
      return response.body();
    };
  }

  private static SslContextFactory.Server newKeys(String host, Path folder) throws Exception {
    String file = folder.resolve(KEYS).toString();
    String keytool = Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    new ProcessBuilder(
            keytool,
            "-genkeypair",
            "-keyalg",
            "EC",
            "-dname",
            "CN=server",
            "-ext",
            "SAN=ip:" + host,
            "-keystore",
            file,
            "-storepass",
            PASSWORD)
        .start()
        .waitFor();
    SslContextFactory.Server keys = new SslContextFactory.Server();
    keys.setKeyStorePath(file);
    keys.setKeyStorePassword(PASSWORD);
    return keys;
  }

  private static SSLContext trusting(Path folder) throws Exception {
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(KeyStore.getInstance(folder.resolve(KEYS).toFile(), PASSWORD.toCharArray()));
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }
}
