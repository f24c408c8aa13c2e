<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.verbs4j</groupId>
    <artifactId>verbs4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>verbs4j-iwarp</artifactId>
  <description>iWARP over TCP, in plain Java.</description>

  <properties>
    <fuzz.classes>io.verbs4j.iwarp.**,io.verbs4j.soft.**</fuzz.classes>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-soft</artifactId>
    </dependency>
    <dependency>
      <groupId>com.code-intelligence</groupId>
      <artifactId>jazzer-junit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-harness</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
