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

  <artifactId>verbs4j-stress</artifactId>
  <description>jcstress tests. They run on the class path, inside the packages that they test.</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
    <executable.jar>${project.build.directory}/jcstress.jar</executable.jar>
    <executable.main>org.openjdk.jcstress.Main</executable.main>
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
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-linux</artifactId>
    </dependency>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-shm</artifactId>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jcstress</groupId>
      <artifactId>jcstress-core</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <proc>full</proc>
          <annotationProcessorPaths combine.children="append">
            <path>
              <groupId>org.openjdk.jcstress</groupId>
              <artifactId>jcstress-core</artifactId>
              <version>${jcstress.version}</version>
            </path>
          </annotationProcessorPaths>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
