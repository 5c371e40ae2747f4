#include "meta/acl.h"

#include <arpa/inet.h>

#include "config/text.h"

enum {
    CONFIG_OPERATIONS = ACL_BIT(ACL_DESCRIBE_CONFIGS) | ACL_BIT(ACL_ALTER_CONFIGS),
    GROUP_OPERATIONS =
        CONFIG_OPERATIONS | ACL_BIT(ACL_READ) | ACL_BIT(ACL_DELETE) | ACL_BIT(ACL_DESCRIBE),
    TOPIC_OPERATIONS =
        GROUP_OPERATIONS | ACL_BIT(ACL_WRITE) | ACL_BIT(ACL_CREATE) | ACL_BIT(ACL_ALTER),
    CLUSTER_OPERATIONS = CONFIG_OPERATIONS | ACL_BIT(ACL_CREATE) | ACL_BIT(ACL_ALTER) |
                         ACL_BIT(ACL_DESCRIBE) | ACL_BIT(ACL_CLUSTER_ACTION) |
                         ACL_BIT(ACL_IDEMPOTENT_WRITE),
};

/* clang-format off */
const char *const acl_resource_names[] = {
    [ACL_ANY] = "Any", "Topic", "Group", "Cluster", "TransactionalId", "DelegationToken", "User",
    NULL};
const char *const acl_pattern_names[] = {[ACL_ANY] = "Any", "Match", "Literal", "Prefixed", NULL};
const char *const acl_operation_names[] = {
    [ACL_ANY] = "Any", "All", "Read", "Write", "Create", "Delete", "Alter", "Describe",
    "ClusterAction", "DescribeConfigs", "AlterConfigs", "IdempotentWrite", "CreateTokens",
    "DescribeTokens", "TwoPhaseCommit", NULL};
const char *const acl_permission_names[] = {[ACL_ANY] = "Any", "Deny", "Allow", NULL};
/* clang-format on */

const char *acl_name_of(const char *const *names, int number) {
    for (int at = ACL_ANY; names[at] != NULL; at++) {
        if (at == number) return names[at];
    }
    return "Unknown";
}

acl_operations acl_operations_of(acl_resource resource) {
    if (resource == ACL_TOPIC) return TOPIC_OPERATIONS;
    if (resource == ACL_GROUP) return GROUP_OPERATIONS;
    if (resource == ACL_CLUSTER) return CLUSTER_OPERATIONS;
    return resource == ACL_TRANSACTIONAL_ID ? ACL_BIT(ACL_WRITE) | ACL_BIT(ACL_DESCRIBE) : 0;
}

static tm_rc check_number(const char *what, int number, int min, int max, tm_error *err) {
    if (number >= min && number <= max) return TM_OK;
    return tm_fail(err, TM_INVALID, "The %s is %d, but must be from %d to %d.", what, number, min,
                   max);
}

static tm_rc check_numbers(const acl_binding *acl, bool is_filter, tm_error *err) {
    TM_TRY(check_number("resource type", acl->scope.resource, is_filter ? ACL_ANY : ACL_TOPIC,
                        ACL_USER, err));
    TM_TRY(check_number("pattern type", acl->scope.pattern, is_filter ? ACL_ANY : ACL_LITERAL,
                        ACL_PREFIXED, err));
    TM_TRY(check_number("operation", acl->operation, is_filter ? ACL_ANY : ACL_ALL,
                        ACL_TWO_PHASE_COMMIT, err));
    return check_number("permission type", acl->permission, is_filter ? ACL_ANY : ACL_DENY,
                        ACL_ALLOW, err);
}

static bool has(tm_str text, char wanted) {
    return text.size > 0 && memchr(text.data, wanted, text.size) != NULL;
}

tm_rc acl_check_binding(const acl_binding *binding, tm_error *err) {
    const acl_scope *scope = &binding->scope;
    TM_TRY(check_numbers(binding, false, err));
    if (scope->resource == ACL_CLUSTER && !tm_str_is(scope->name, ACL_CLUSTER_NAME))
        return tm_fail(err, TM_INVALID, "The cluster's resource name is " ACL_CLUSTER_NAME ".");
    if (scope->name.size == 0) return tm_fail(err, TM_INVALID, "The resource name is empty.");
    if (!has(scope->principal, ':'))
        return tm_fail(err, TM_INVALID, "A principal is TYPE:NAME, such as User:alice.");
    if (scope->host.size == 0)
        return tm_fail(err, TM_INVALID, "The host is empty. For every host it is *.");
    if (has(scope->host, '/') && acl_network_parse(scope->host).size == 0)
        return tm_fail(err, TM_INVALID, "A network is ADDRESS/BITS, such as 10.1.0.0/16.");
    return TM_OK;
}

tm_rc acl_check_filter(const acl_binding *filter, tm_error *err) {
    return check_numbers(filter, true, err);
}

tm_str acl_format(const acl_binding *binding, tm_arena *arena) {
    const acl_scope *scope = &binding->scope;
    return tm_arena_format(
        arena, "%s %.*s from %.*s to %s %s:%s:%.*s",
        acl_name_of(acl_permission_names, binding->permission), TM_STR_ARGS(scope->principal),
        TM_STR_ARGS(scope->host), acl_name_of(acl_operation_names, binding->operation),
        acl_name_of(acl_resource_names, scope->resource),
        acl_name_of(acl_pattern_names, scope->pattern), TM_STR_ARGS(scope->name));
}

/* A socket that listens on both families shows an IPv4 client as ::ffff:a.b.c.d. */
static acl_network without_mapping(acl_network network) {
    static const uint8_t mapped[12] = {[10] = 0xff, 0xff};
    if (network.bits < 8 * sizeof mapped || memcmp(network.bytes, mapped, sizeof mapped) != 0)
        return network;
    acl_network plain = {.size = 4, .bits = (uint8_t)(network.bits - 8 * sizeof mapped)};
    memcpy(plain.bytes, network.bytes + sizeof mapped, plain.size);
    return plain;
}

acl_network acl_network_parse(tm_str text) {
    char address[INET6_ADDRSTRLEN] = {0};
    tm_str length = {0}, zone;
    bool has_length = config_split(text, '/', &text, &length);
    (void)config_split(text, '%', &text, &zone);
    if (text.size == 0 || text.size >= sizeof address || has(text, '\0')) return (acl_network){0};
    memcpy(address, text.data, text.size);
    acl_network network = {.size = has(text, ':') ? 16 : 4};
    int64_t bits = (int64_t)network.size * 8;
    if (inet_pton(network.size == 4 ? AF_INET : AF_INET6, address, network.bytes) != 1 ||
        (has_length && !config_parse_integer(length, 0, bits, &bits)))
        return (acl_network){0};
    network.bits = (uint8_t)bits;
    return without_mapping(network);
}

bool acl_network_contains(const acl_network *network, const acl_network *address) {
    size_t whole = network->bits / 8U, rest = network->bits % 8U;
    return network->size > 0 && network->size == address->size &&
           memcmp(network->bytes, address->bytes, whole) == 0 &&
           (rest == 0 || (network->bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0);
}
