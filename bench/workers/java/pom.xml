<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>redislock</groupId>
  <artifactId>bench-worker</artifactId>
  <version>1</version>

  <properties>
    <output>${project.basedir}/target</output>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencyManagement>
    <dependencies>
      <!-- Brings Spring Integration 7.0.4, the last release that unlocks on the caller's thread. -->
      <dependency>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-dependencies</artifactId>
        <version>4.0.4</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency><groupId>org.springframework.integration</groupId><artifactId>spring-integration-redis</artifactId></dependency>
    <dependency><groupId>io.lettuce</groupId><artifactId>lettuce-core</artifactId></dependency>
    <dependency><groupId>org.redisson</groupId><artifactId>redisson</artifactId><version>4.8.0</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-nop</artifactId></dependency>
  </dependencies>

  <build>
    <directory>${output}</directory>
    <defaultGoal>compiler:compile dependency:copy-dependencies</defaultGoal>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <compileSourceRoots>
            <root>${project.basedir}/src</root>
            <root>${project.basedir}/../../../tests/spring/driver/src</root>
          </compileSourceRoots>
        </configuration>
      </plugin>
      <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.8.1</version></plugin>
    </plugins>
  </build>
</project>
