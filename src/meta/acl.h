/* What an ACL is made of, with Kafka's numbers and names. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { ACL_ANY = 1 }; /* In a filter, for each of these four kinds. */

typedef enum {
    ACL_TOPIC = 2,
    ACL_GROUP,
    ACL_CLUSTER,
    ACL_TRANSACTIONAL_ID,
    ACL_DELEGATION_TOKEN,
    ACL_USER,
} acl_resource;

/* A filter with ACL_MATCH takes every pattern that applies to its name. */
typedef enum { ACL_MATCH = 2, ACL_LITERAL, ACL_PREFIXED } acl_pattern;

typedef enum {
    ACL_ALL = 2,
    ACL_READ,
    ACL_WRITE,
    ACL_CREATE,
    ACL_DELETE,
    ACL_ALTER,
    ACL_DESCRIBE,
    ACL_CLUSTER_ACTION,
    ACL_DESCRIBE_CONFIGS,
    ACL_ALTER_CONFIGS,
    ACL_IDEMPOTENT_WRITE,
    ACL_CREATE_TOKENS,
    ACL_DESCRIBE_TOKENS,
    ACL_TWO_PHASE_COMMIT,
} acl_operation;

typedef enum { ACL_DENY = 2, ACL_ALLOW } acl_permission;

typedef uint16_t acl_operations;
#define ACL_BIT(operation) ((acl_operations)(1U << (operation)))

#define ACL_CLUSTER_NAME "kafka-cluster"
#define ACL_WILDCARD "*"
#define ACL_EVERY_USER "User:*"

/* Which resources, for whom, and from where. */
typedef struct {
    int resource, pattern;
    tm_str name, principal, host;
} acl_scope;

/* One ACL, or a filter: there a null text or ACL_ANY stands for every value. */
typedef struct {
    acl_scope scope;
    int operation, permission;
} acl_binding;

/* Each is indexed by the number, has NULL below ACL_ANY, and ends with NULL. */
extern const char *const acl_resource_names[], *const acl_pattern_names[];
extern const char *const acl_operation_names[], *const acl_permission_names[];
/* "Unknown" for a number that is not in the list. */
const char *acl_name_of(const char *const *names, int number);

/* Those that mean something for that type of resource here. */
acl_operations acl_operations_of(acl_resource resource);

TM_MUST_USE tm_rc acl_check_binding(const acl_binding *binding, tm_error *err);
TM_MUST_USE tm_rc acl_check_filter(const acl_binding *filter, tm_error *err);
/* As in "Allow User:alice from * to Read Topic:Literal:orders". It holds users' text. */
tm_str acl_format(const acl_binding *binding, tm_arena *arena);

/* One address, or with fewer bits a network. */
typedef struct {
    uint8_t bytes[16];
    uint8_t size; /* 4 or 16; zero contains nothing. */
    uint8_t bits;
} acl_network;

/* From ADDRESS or ADDRESS/BITS. Its size is zero if the text is neither. */
acl_network acl_network_parse(tm_str text);
bool acl_network_contains(const acl_network *network, const acl_network *address);
