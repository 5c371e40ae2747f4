/* The index of ACLs and its decisions, against a plain list; and the controller's limits. */
#include "auth/acl.h"

#include "meta/acl_index.h"
#include "meta/record.h"
#include "support/controller_admin.h"
#include "wire/gen/acls.h"

enum { LISTED_MAX = 40, BATCH = 10000 };

#define PICK(r, array) ((array)[rng_range(r, 0, TM_COUNT(array) - 1)])

static const char *const names[] = {"a", "ab", "abc", "abd", "ac", "b", "ba", "*"};
static const char *const principals[] = {"User:x", "User:xy", "User:*"};
static const char *const hosts[] = {"*", "*", "10.0.0.1", "10.0.0.0/31", "10.0.0.2"};
static const int operations[] = {ACL_ALL,      ACL_READ,          ACL_WRITE,           ACL_CREATE,
                                 ACL_DESCRIBE, ACL_ALTER_CONFIGS, ACL_DESCRIBE_CONFIGS};

typedef struct {
    acl_binding items[LISTED_MAX];
    int count;
} plain_list;

static acl_binding random_acl(rng *r) {
    acl_binding acl = {.scope.resource = rng_percent(r, 80) ? ACL_TOPIC : ACL_GROUP};
    acl.scope.pattern = rng_percent(r, 50) ? ACL_LITERAL : ACL_PREFIXED;
    acl.scope.name = tm_str_of(PICK(r, names));
    acl.scope.principal = tm_str_of(PICK(r, principals));
    acl.scope.host = tm_str_of(PICK(r, hosts));
    acl.operation = PICK(r, operations);
    acl.permission = rng_percent(r, 30) ? ACL_DENY : ACL_ALLOW;
    return acl;
}

static acl_binding random_filter(rng *r) {
    acl_binding filter = random_acl(r);
    if (rng_percent(r, 40)) filter.scope.resource = ACL_ANY;
    filter.scope.pattern = (int)rng_range(r, ACL_ANY, ACL_PREFIXED);
    if (rng_percent(r, 30)) filter.scope.name = (tm_str){0};
    if (rng_percent(r, 60)) filter.scope.principal = (tm_str){0};
    if (rng_percent(r, 70)) filter.scope.host = (tm_str){0};
    if (rng_percent(r, 70)) filter.operation = ACL_ANY;
    if (rng_percent(r, 70)) filter.permission = ACL_ANY;
    return filter;
}

static bool covers(const acl_scope *scope, tm_str name) {
    if (scope->pattern == ACL_LITERAL)
        return tm_str_is(scope->name, "*") || tm_str_equal(scope->name, name);
    return name.size >= scope->name.size &&
           memcmp(name.data, scope->name.data, scope->name.size) == 0;
}

static bool matches(const acl_binding *filter, const acl_binding *acl) {
    const acl_scope *want = &filter->scope, *has = &acl->scope;
    bool by_name = want->name.data == NULL ||
                   (want->pattern == ACL_MATCH ? covers(has, want->name)
                                               : tm_str_equal(want->name, has->name));
    return by_name && (want->resource == ACL_ANY || want->resource == has->resource) &&
           (want->pattern <= ACL_MATCH || want->pattern == has->pattern) &&
           (want->principal.data == NULL || tm_str_equal(want->principal, has->principal)) &&
           (want->host.data == NULL || tm_str_equal(want->host, has->host)) &&
           (filter->operation == ACL_ANY || filter->operation == acl->operation) &&
           (filter->permission == ACL_ANY || filter->permission == acl->permission);
}

static int count_matches(const plain_list *list, const acl_binding *filter) {
    int count = 0;
    TM_EACH (acl, list->items, list->count) count += matches(filter, acl);
    return count;
}

/* For User:x at 10.0.0.1, on a topic. */
static bool plainly_allows(const plain_list *list, bool by_default, int operation, tm_str name) {
    bool has_acls = false, is_allowed = false;
    TM_EACH (acl, list->items, list->count) {
        if (acl->scope.resource != ACL_TOPIC || !covers(&acl->scope, name)) continue;
        has_acls = true;
        if (tm_str_is(acl->scope.principal, "User:xy") || tm_str_is(acl->scope.host, "10.0.0.2"))
            continue;
        bool names_it = acl->operation == operation || acl->operation == ACL_ALL;
        if (acl->permission == ACL_DENY && names_it) return false;
        bool implies = (operation == ACL_DESCRIBE &&
                        (acl->operation == ACL_READ || acl->operation == ACL_WRITE)) ||
                       (operation == ACL_DESCRIBE_CONFIGS && acl->operation == ACL_ALTER_CONFIGS);
        is_allowed |= acl->permission == ACL_ALLOW && (names_it || implies);
    }
    return has_acls ? is_allowed : by_default;
}

static wire_acl_creation creation_of(acl_binding acl) {
    return (wire_acl_creation){
        (int8_t)acl.scope.resource, acl.scope.name, (int8_t)acl.scope.pattern,
        acl.scope.principal,        acl.scope.host, (int8_t)acl.operation,
        (int8_t)acl.permission};
}

static wire_acl_creation_result *create(rig *r, wire_acl_creation *creations, int32_t count) {
    const wire_create_acls_response *response =
        rig_ask(r, &wire_create_acls_api, &(wire_create_acls_request){creations, count}, false);
    assert_int_equal(response->results_count, count);
    return response->results;
}

static wire_acl_filter filter_of(acl_binding filter) {
    wire_acl_creation same = creation_of(filter);
    return (wire_acl_filter){same.resource_type,  same.resource_name, same.resource_pattern_type,
                             same.principal,      same.host,          same.operation,
                             same.permission_type};
}

static wire_acl_filter_result *delete_matching(rig *r, wire_acl_filter *filters, int32_t count) {
    const wire_delete_acls_response *response =
        rig_ask(r, &wire_delete_acls_api, &(wire_delete_acls_request){filters, count}, false);
    assert_int_equal(response->filter_results_count, count);
    return response->filter_results;
}

static void change_at_random(rig *r, rng *random, plain_list *list) {
    if (list->count < LISTED_MAX && rng_percent(random, 70)) {
        acl_binding acl = random_acl(random);
        wire_acl_creation creation = creation_of(acl);
        assert_int_equal(create(r, &creation, 1)->error_code, WIRE_NONE);
        if (count_matches(list, &acl) == 0) list->items[list->count++] = acl;
        return;
    }
    acl_binding filter = random_filter(random);
    wire_acl_filter wish = filter_of(filter);
    assert_int_equal(delete_matching(r, &wish, 1)->matching_acls_count,
                     count_matches(list, &filter));
    int kept = 0;
    TM_EACH (acl, list->items, list->count) {
        if (!matches(&filter, acl)) list->items[kept++] = *acl;
    }
    list->count = kept;
}

static void assert_decides_as(const meta_image *image, const plain_list *list, bool by_default) {
    static const char *const asked[] = {"a", "ab", "abc", "abd", "ac",  "b",  "ba",   "*",   "az",
                                        "z", "bz", "abz", "acz", "baz", "*z", "abcz", "abdz"};
    config_server config = {.acls = {.enabled = true, .allow_everyone = by_default}};
    acl_subject who = {tm_str_of("User:x"), tm_str_of("10.0.0.1")};
    bool may_write_some = false;
    assert_int_equal(image->acl_count, list->count);
    TM_EACH (text, asked, TM_COUNT(asked)) {
        tm_str name = tm_str_of(*text);
        TM_EACH (operation, operations + 1, TM_COUNT(operations) - 1) {
            assert_int_equal(
                acl_allows(&config, image, who, (acl_operation)*operation, ACL_TOPIC, name),
                plainly_allows(list, by_default, *operation, name));
        }
        may_write_some |= plainly_allows(list, by_default, ACL_WRITE, name);
    }
    assert_int_equal(acl_allows_some(&config, image, who, ACL_WRITE, ACL_TOPIC), may_write_some);
}

static const meta_image *by_way_of_snapshot(const meta_image *image) {
    tm_buf snapshot = {0};
    const meta_image *copy = NULL;
    tm_error err;
    meta_snapshot_write(image, &snapshot);
    assert_int_equal(meta_record_apply(image, tm_buf_bytes(&snapshot), &copy, &err), TM_OK);
    tm_buf_free(&snapshot);
    return copy;
}

TEST(entries_and_snapshots_decide_as_a_plain_list_does) {
    rig *r = rig_new(1, 1, NULL);
    rng random = {7};
    plain_list list = {0};
    for (int step = 0; step < 2000; step++) {
        const meta_image *before = meta_image_ref(r->committed);
        int count_before = list.count;
        change_at_random(r, &random, &list);
        rig_decide(r);
        const meta_image *restored = by_way_of_snapshot(r->committed);
        assert_decides_as(r->committed, &list, false);
        assert_decides_as(restored, &list, true);
        assert_int_equal(restored->acl_bytes, r->committed->acl_bytes);
        assert_int_equal(before->acl_count, count_before);
        assert_int_equal(before->acls_changed_index != r->committed->acls_changed_index,
                         list.count != count_before);
        meta_image_unref(before);
        meta_image_unref(restored);
    }
    rig_free(r);
}

TEST(before_the_metadata_is_loaded_only_super_users_are_allowed) {
    tm_str root = tm_str_of("User:root"), host = tm_str_of("::1");
    config_server config = {.acls = {true, .allow_everyone = true, &root, 1}};
    acl_subject other = {tm_str_of("User:x"), host};
    const meta_image *empty = meta_image_empty();
    assert_true(acl_allows_cluster(&config, NULL, (acl_subject){root, host}, ACL_CLUSTER_ACTION));
    assert_false(acl_allows_cluster(&config, NULL, other, ACL_CLUSTER_ACTION));
    assert_false(acl_allows_cluster(&config, empty, other, ACL_DESCRIBE));
    assert_false(acl_allows_some(&config, empty, other, ACL_WRITE, ACL_TOPIC));
    meta_image_unref(empty);
}

static bool contains(const char *network, const char *address) {
    acl_network outer = acl_network_parse(tm_str_of(network));
    acl_network inner = acl_network_parse(tm_str_of(address));
    return acl_network_contains(&outer, &inner);
}

TEST(a_host_is_compared_as_an_address) {
    assert_true(contains("0:0:0:0:0:0:0:1", "::1"));
    assert_true(contains("10.0.0.1", "::ffff:10.0.0.1"));
    assert_true(contains("fe80::/10", "febf::1%eth0"));
    assert_true(contains("0.0.0.0/0", "200.1.1.1"));
    assert_true(contains("10.16.0.0/12", "10.31.255.255"));
    assert_false(contains("10.16.0.0/12", "10.32.0.0"));
    assert_false(contains("::/0", "10.0.0.1"));
    assert_false(contains("10.0.0.1", "10.0.0.10"));
    assert_false(contains("localhost", "localhost"));
    assert_false(contains("10.0.0.0/-1", "10.0.0.0"));
}

static wire_acl_creation numbered(rig *r, int number, int name_bytes) {
    tm_str name = tm_arena_format(&r->arena, "%0*d", name_bytes, number);
    return creation_of((acl_binding){
        {ACL_GROUP, ACL_LITERAL, name, tm_str_of("User:x"), tm_str_of("*")}, ACL_READ, ACL_ALLOW});
}

static wire_acl_creation_result *create_numbered(rig *r, int first, int count, int name_bytes) {
    wire_acl_creation *creations = WIRE_NEW(&r->arena, wire_acl_creation, count);
    for (int at = 0; at < count; at++) creations[at] = numbered(r, first + at, name_bytes);
    return create(r, creations, count);
}

TEST(past_a_limit_a_request_is_refused_and_changes_nothing) {
    rig *r = rig_new(1, 1, NULL);
    assert_refused(*create_numbered(r, 0, BATCH + 1, 6), WIRE_POLICY_VIOLATION, "at most 10000");
    for (int first = 0; first < META_ACLS_MAX; first += BATCH) create_numbered(r, first, BATCH, 6);
    const wire_acl_creation_result *last = create_numbered(r, META_ACLS_MAX - 1, 2, 6);
    assert_int_equal(last[0].error_code, WIRE_NONE);
    assert_refused(last[1], WIRE_POLICY_VIOLATION, "at most 100000 ACLs");

    wire_acl_filter filters[7];
    TM_EACH (filter, filters, TM_COUNT(filters))
        *filter = filter_of((acl_binding){{ACL_ANY, ACL_ANY}, ACL_ANY, ACL_ANY});
    assert_refused(*delete_matching(r, filters, 1), WIRE_POLICY_VIOLATION, "narrower filters");
    TM_EACH (filter, filters, TM_COUNT(filters)) filter->operation = ACL_WRITE;
    const wire_acl_filter_result *results = delete_matching(r, filters, TM_COUNT(filters));
    assert_int_equal(results[4].error_code, WIRE_NONE);
    assert_refused(results[5], WIRE_POLICY_VIOLATION, "look through 500000");
    assert_int_equal(r->c->image->acl_count, META_ACLS_MAX);
    rig_free(r);
}

TEST(the_text_of_all_acls_is_limited) {
    enum { NAME_BYTES = 32768 - sizeof "User:x*" + 1, FITTING = META_ACL_BYTES_MAX / 32768 };
    rig *r = rig_new(1, 1, NULL);
    for (int first = 0; first < FITTING; first += 64) create_numbered(r, first, 64, NAME_BYTES);
    assert_int_equal(r->c->image->acl_count, FITTING);
    assert_refused(*create_numbered(r, FITTING, 1, 6), WIRE_POLICY_VIOLATION, "32 MiB");
    rig_free(r);
}

TEST(numbers_that_kafka_does_not_define_are_refused) {
    rig *r = rig_new(1, 1, NULL);
    wire_acl_creation good = numbered(r, 1, 1), bad[] = {good, good, good, good, good};
    bad[0].resource_type = ACL_ANY;
    bad[1].resource_pattern_type = ACL_MATCH;
    bad[2].operation = ACL_TWO_PHASE_COMMIT + 1;
    bad[3].operation = -1;
    bad[4].permission_type = 0;
    const wire_acl_creation_result *results = create(r, bad, TM_COUNT(bad));
    TM_EACH (result, results, TM_COUNT(bad))
        assert_refused(*result, WIRE_INVALID_REQUEST, "but must be from");
    wire_acl_filter filter = filter_of((acl_binding){{ACL_ANY, 0}, ACL_ANY, ACL_ANY});
    assert_refused(*delete_matching(r, &filter, 1), WIRE_INVALID_REQUEST, "pattern type is 0");
    assert_int_equal(r->c->image->acl_count, 0);
    rig_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_and_snapshots_decide_as_a_plain_list_does),
        cmocka_unit_test(before_the_metadata_is_loaded_only_super_users_are_allowed),
        cmocka_unit_test(a_host_is_compared_as_an_address),
        cmocka_unit_test(past_a_limit_a_request_is_refused_and_changes_nothing),
        cmocka_unit_test(the_text_of_all_acls_is_limited),
        cmocka_unit_test(numbers_that_kafka_does_not_define_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
