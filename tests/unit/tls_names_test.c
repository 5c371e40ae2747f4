/* The user that a certificate stands for. tests/clients/tools/test_tls.py checks against Kafka. */
#include "base/memory.h"
#include "net/tls/certificate.h"
#include "net/tls/name_rules.h"
#include "support/test.h"

static void maps(const char *text, const char *subject, const char *expected) {
    char problem[256];
    tls_name_rules *rules = tls_name_rules_parse(text, problem, sizeof problem);
    assert_non_null(rules);
    char *name = tls_name_rules_apply(rules, subject);
    assert_string_equal(name != NULL ? name : "(no rule)", expected);
    free(name);
    tls_name_rules_free(rules);
}

TEST(the_first_rule_that_matches_the_whole_subject_counts) {
    const char *rules = "RULE:^CN=(.*?),OU=Services.*$/$1/, RULE:CN=([^,]{1,9}),O=(.*)/$1@$2/L,"
                        "RULE:^OU=(.*)$/$1/U,DEFAULT";
    maps(rules, "CN=Web,OU=Services,O=Acme", "Web");
    maps(rules, "CN=Åsa,O=ACME", "åsa@acme");
    maps(rules, "OU=größe", "GRÖßE");
    maps(rules, "L=x,CN=a,O=b", "L=x,CN=a,O=b");
    maps("RULE:CN=a//", "CN=ab", "(no rule)");
}

TEST(a_replacement_is_read_as_java_reads_it) {
    maps("RULE:^CN=(.*)\\/(.*)$/$2\\/$1/", "CN=a/b", "b/a");
    maps("RULE:^CN=(.*)$/$12 $4 \\$1/", "CN=a", "a2 $4 $1");
    maps("RULE:^CN=(x)?(.*)$/$1$2/", "CN=a", "a");
    maps("RULE:(.*)/<$1>/", "CN=a", "<CN=a><>");
}

TEST(a_malformed_rule_is_refused) {
    const char *const texts[] = {"default",    "RULE:a/b",      "RULE:a/b/X", "RULE:a/$/",
                                 "RULE:a/b\\", "RULE:(?=a)/b/", "DEFAULTS"};
    char problem[256];
    for (size_t i = 0; i < TM_COUNT(texts); i++)
        assert_null(tls_name_rules_parse(texts[i], problem, sizeof problem));
}

TEST(a_subject_is_written_as_java_writes_it) {
    static const struct {
        const char *field, *value;
        int size, set;
    } entries[] = {
        {"C", "SE", -1, 0},     {"O", " Acme, Inc. ", -1, 0}, {"emailAddress", "a@b", -1, 0},
        {"CN", "x=#\0y", 5, 0}, {"UID", "Åsa", -1, -1},
    };
    X509_NAME *name = X509_NAME_new();
    for (size_t i = 0; i < TM_COUNT(entries); i++) {
        assert_true(X509_NAME_add_entry_by_txt(name, entries[i].field, MBSTRING_UTF8,
                                               (const uint8_t *)entries[i].value, entries[i].size,
                                               -1, entries[i].set));
    }
    char *text = tls_name_text(name);
    assert_string_equal(
        text, "CN=x\\=\\#\\00y+UID=Åsa,1.2.840.113549.1.9.1=#1603614062,O=\\ Acme\\, Inc.\\ ,C=SE");
    free(text);
    X509_NAME_free(name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_rule_that_matches_the_whole_subject_counts),
        cmocka_unit_test(a_replacement_is_read_as_java_reads_it),
        cmocka_unit_test(a_malformed_rule_is_refused),
        cmocka_unit_test(a_subject_is_written_as_java_writes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
