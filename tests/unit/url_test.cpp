#include <gmock/gmock.h>

#include <redislock/detail/url.hpp>

namespace redislock::detail {
namespace {

Url parse_url(const std::string& text) { return UrlParser::parse({.url = text}); }

TEST(UrlParsing, ReadsHostPortAndDatabaseAsPeopleTypeThem) {
  const std::vector<std::tuple<std::string, std::string, std::uint64_t>> cases{
      {"redis://localhost", "localhost:6379", 0},
      {"redis://", "127.0.0.1:6379", 0},
      {"valkey://cache_1.example:7000/3", "cache_1.example:7000", 3},
      {" \tREDIS://Host:7000/\r\n", "host:7000", 0},
      {"redis://[::1]:7000/2/", "[::1]:7000", 2},
      {"redis://[fe80::1%25lo]", "[fe80::1%lo]:6379", 0},
      {"redis://h?db=4", "h:6379", 4},
      {"redis://h/4?DB=4&", "h:6379", 4},
      {"h:7000", "h:7000", 0},
      {"h", "h:6379", 0},
      {"unix:///run/a%20b@c.sock?db=1", "/run/a b@c.sock", 1},
      {"redis+unix://u:p@/run/r.sock", "/run/r.sock", 0},
      {"/run/r.sock", "/run/r.sock", 0},
  };
  for (const auto& [text, label, db] : cases) {
    const Url url = parse_url(text);
    EXPECT_EQ(url.endpoints.at(0).label(), label) << text;
    EXPECT_EQ(url.db, db) << text;
  }
}

TEST(UrlParsing, ReadsCredentialsEncodedOrPasted) {
  const std::vector<std::tuple<std::string, std::string, std::string>> cases{
      {"redis://u:p@h", "u", "p"},
      {"redis://:p@h", "", "p"},
      {"redis://p@h", "", "p"},
      {"redis://u%40x:p%3A%2f%25+@h", "u@x", "p:/%+"},
      {"redis://u:p@s/s?#:w==@h/1", "u", "p@s/s?#:w=="},
      {"rediss://h?cacert=/a@b", "", ""},
  };
  for (const auto& [text, username, password] : cases) {
    const Url url = parse_url(text);
    EXPECT_EQ(url.credentials.username, username) << text;
    EXPECT_EQ(url.credentials.password, password) << text;
    EXPECT_EQ(url.endpoints.at(0).host, "h") << text;
  }
}

TEST(UrlParsing, ReadsEachDeployment) {
  const Url sentinel = parse_url("rediss+sentinel://a, b:1/my%2Fprimary/2?replicas=1&sni=n");
  EXPECT_EQ(sentinel.kind, Url::Kind::sentinel);
  EXPECT_TRUE(sentinel.uses_tls);
  EXPECT_EQ(sentinel.endpoints, (std::vector<Endpoint>{{"a", 26379}, {"b", 1}}));
  EXPECT_EQ(sentinel.primary_name, "my/primary");
  EXPECT_EQ(sentinel.db, 2U);
  EXPECT_EQ(sentinel.replicas, 1U);
  EXPECT_EQ(sentinel.tls.server_name, "n");
  EXPECT_EQ(parse_url("valkey+cluster://a,b").kind, Url::Kind::cluster);
  EXPECT_EQ(parse_url("redis+quorum://a,b,[::1]").endpoints.size(), 3U);
  EXPECT_EQ(parse_url("Memory://").kind, Url::Kind::memory);
}

TEST(UrlParsing, SetOptionsOverrideTheUrlAndAreNotDecoded) {
  const Url url = UrlParser::parse({.url = "rediss://u:p@h?cacert=a&cert=c",
                                    .credentials = {.password = "%41"},
                                    .tls = {.ca_file = "b"}});
  EXPECT_EQ(url.credentials.username, "u");
  EXPECT_EQ(url.credentials.password, "%41");
  EXPECT_EQ(url.tls.ca_file, "b");
  EXPECT_EQ(url.tls.cert_file, "c");
}

TEST(UrlParsing, NamesTheCauseAndNeverThePassword) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"  ", "empty"},
      {"http://u:hunter2@h", "scheme \"http\""},
      {"redis+tls://h", "scheme"},
      {"redis://u:hunter2", "port"},
      {"redis://u:hunter2@h:0", "port"},
      {"redis://h:65536", "port"},
      {"redis://h:-1", "port"},
      {"redis://h:", "port"},
      {"redis://::1", "brackets"},
      {"redis://[::1", "IPv6"},
      {"redis://a b", "host"},
      {"redis://:hunter2%@h", "%25"},
      {"redis://h/hunter2", "database"},
      {"redis://h/1?db=2", "two databases"},
      {"redis://h?password=hunter2", "parameter \"password\""},
      {"redis://u:1?hunter2=x@h", "parameter"},
      {"redis://h?replicas=-1", "replicas"},
      {"redis://h?cacert=a", "rediss://"},
      {"rediss://h?key=k", "cert"},
      {"redis://a,b", "several hosts"},
      {"redis+sentinel://a", "name"},
      {"redis+cluster://a/1", "database 0"},
      {"redis+cluster://a,,b", "host is missing"},
      {"redis+quorum://a,b,A:6379", "twice"},
      {"unix://r.sock", "absolute"},
      {"unix:///" + std::string(107, 'x'), "longer"},
  };
  for (const auto& [text, cause] : cases) {
    try {
      parse_url(text);
      ADD_FAILURE() << "accepted " << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Errc::invalid_argument);
      EXPECT_THAT(error.what(), ::testing::HasSubstr(cause)) << text;
      EXPECT_THAT(error.what(), ::testing::Not(::testing::HasSubstr("hunter2")));
    }
  }
}

}  // namespace
}  // namespace redislock::detail
