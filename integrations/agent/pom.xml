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

  <artifactId>verbs4j-agent</artifactId>
  <description>A Java agent that moves TCP connections to shared memory and NICs.</description>

  <dependencies>
    <!-- Optional, because the jar holds them. -->
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>io.verbs4j</groupId>
      <artifactId>verbs4j-channel</artifactId>
      <optional>true</optional>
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
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <!-- So that an old JVM is told why the agent stays out, and still runs its program. -->
          <execution>
            <id>premain</id>
            <phase>process-classes</phase>
            <goals>
              <goal>compile</goal>
            </goals>
            <configuration>
              <release>8</release>
              <compileSourceRoots>${project.basedir}/src/premain/java</compileSourceRoots>
              <useIncrementalCompilation>false</useIncrementalCompilation>
              <compilerArgs combine.children="append">
                <arg>-Xlint:-options,-classfile</arg>
              </compilerArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <!-- Or a second build would shade the shaded jar. -->
          <forceCreation>true</forceCreation>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <executions>
          <!-- With no executable.jar, which bin/agent sets, the result is this module's artifact. -->
          <execution>
            <configuration>
              <artifactSet>
                <includes>
                  <include>io.verbs4j:*</include>
                </includes>
              </artifactSet>
              <!-- The jar joins the program's class path, which may have its own verbs4j. -->
              <relocations>
                <relocation>
                  <pattern>io.verbs4j</pattern>
                  <shadedPattern>io.verbs4j.agent.library</shadedPattern>
                  <excludes>
                    <exclude>io.verbs4j.agent.**</exclude>
                  </excludes>
                </relocation>
              </relocations>
              <transformers combine.self="override">
                <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer">
                  <manifestEntries>
                    <Automatic-Module-Name>io.verbs4j.agent</Automatic-Module-Name>
                    <Premain-Class>io.verbs4j.agent.Premain</Premain-Class>
                    <Can-Retransform-Classes>true</Can-Retransform-Classes>
                    <Implementation-Version>${project.version}</Implementation-Version>
                  </manifestEntries>
                </transformer>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- The tests use the jar, as a user does. -->
          <classesDirectory>${project.build.directory}/${project.build.finalName}.jar</classesDirectory>
          <systemPropertyVariables>
            <agent.jar>${project.build.directory}/${project.build.finalName}.jar</agent.jar>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <execution>
            <id>default-test</id>
            <phase>integration-test</phase>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <configuration>
          <java>
            <includes>
              <include>src/*/java/**/*.java</include>
            </includes>
          </java>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>strict</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <executions>
              <execution>
                <id>premain</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xplugin:ErrorProne ${errorprone.options} ${nullaway.options}</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
