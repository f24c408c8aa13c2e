package org.example.boot;

import org.example.plain.Exchange;
import org.springframework.boot.Banner;
import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.SpringApplication;

/** Runs the exchange as a bean. */
public class Application implements CommandLineRunner {
  public static void main(String[] args) {
    var application = new SpringApplication(Application.class);
    application.setBannerMode(Banner.Mode.OFF);
    application.setLogStartupInfo(false);
    application.run(args).close();
  }

  @Override
  public void run(String... args) throws Exception {
    Exchange.main(args);
  }
}
