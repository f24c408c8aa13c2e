<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.verbs4j</groupId>
    <artifactId>verbs4j-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>verbs4j-examples</artifactId>
  <description>Programs to copy from.</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
    <executable.jar>${project.build.directory}/examples.jar</executable.jar>
    <executable.main>io.verbs4j.examples.ListDevices</executable.main>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.netty</groupId>
        <artifactId>netty-bom</artifactId>
        <version>${netty.version}</version>
        <scope>import</scope>
        <type>pom</type>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j</artifactId>
    </dependency>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-testkit</artifactId>
    </dependency>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-fabric</artifactId>
    </dependency>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-via</artifactId>
    </dependency>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-netty</artifactId>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty</artifactId>
      <version>${grpc.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-stub</artifactId>
      <version>${grpc.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
