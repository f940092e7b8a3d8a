// The forms of OLLAMA_HOST that Ollama accepts.
#include "bench/engine.h"
#include "support/unit.h"

static void assert_url(const char *host, const char *wanted) {
    char *url = ollama_url(host);
    assert_string_equal(url, wanted);
    free(url);
}

TEST(a_missing_host_or_port_is_the_usual_one) {
    assert_url(NULL, "http://127.0.0.1:11434/v1");
    assert_url("", "http://127.0.0.1:11434/v1");
    assert_url(":1234", "http://127.0.0.1:1234/v1");
    assert_url("example.com", "http://example.com:11434/v1");
    assert_url("example.com:66000", "http://example.com:11434/v1");
    assert_url(" \"1.2.3.4:1234\" ", "http://1.2.3.4:1234/v1");
}

TEST(a_scheme_brings_its_own_port) {
    assert_url("http://example.com/", "http://example.com:80/v1");
    assert_url("https://example.com/ollama", "https://example.com:443/ollama/v1");
    assert_url("https://example.com:4321", "https://example.com:4321/v1");
}

TEST(ipv6_needs_no_brackets_and_a_wildcard_means_loopback) {
    assert_url("::1", "http://[::1]:11434/v1");
    assert_url("[::1]", "http://[::1]:11434/v1");
    assert_url("[::]:1337", "http://[::1]:1337/v1");
    assert_url("0.0.0.0", "http://127.0.0.1:11434/v1");
}

int run_ollama_host_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_host_or_port_is_the_usual_one),
        cmocka_unit_test(a_scheme_brings_its_own_port),
        cmocka_unit_test(ipv6_needs_no_brackets_and_a_wildcard_means_loopback),
    };
    return cmocka_run_group_tests_name("OLLAMA_HOST", tests, NULL, NULL);
}
