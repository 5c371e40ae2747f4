#include "auth/acl.h"

#include "base/memory.h"
#include "meta/acl_index.h"

enum {
    EVERYTHING = UINT16_MAX,
    IMPLY_DESCRIBE =
        ACL_BIT(ACL_READ) | ACL_BIT(ACL_WRITE) | ACL_BIT(ACL_DELETE) | ACL_BIT(ACL_ALTER),
};

/* What the ACLs of one resource say of one subject. */
typedef struct {
    const meta_image *image;
    acl_subject who;
    bool is_prefix; /* It stands for longer names, which a literal ACL does not cover. */
    bool has_address, has_acls;
    acl_network address;
    acl_operations allowed, denied;
} tally;

bool acl_is_super_user(const config_server *config, tm_str principal) {
    TM_EACH (user, config->acls.super_users, config->acls.super_user_count) {
        if (tm_str_equal(*user, principal)) return true;
    }
    return false;
}

static bool covers_host(tally *t, const meta_acl_entry *entry) {
    if (tm_str_is(entry->scope.host, ACL_WILDCARD)) return true;
    if (!t->has_address) t->address = acl_network_parse(t->who.host);
    t->has_address = true;
    return acl_network_contains(&entry->network, &t->address);
}

static bool count_entry(void *context, const meta_acl_entry *entry) {
    tally *t = context;
    if (!covers_host(t, entry)) return true;
    t->allowed |= entry->allowed;
    t->denied |= entry->denied;
    return true;
}

static bool count_pattern(void *context, const meta_acl_entry *entry) {
    tally *t = context;
    acl_scope like = entry->scope;
    if (t->is_prefix && like.pattern == ACL_LITERAL && !tm_str_is(like.name, ACL_WILDCARD))
        return true;
    t->has_acls = true;
    like.principal = t->who.principal;
    meta_acls_walk(t->image, &like, META_SAME_PRINCIPAL, count_entry, t);
    like.principal = tm_str_of(ACL_EVERY_USER);
    return meta_acls_walk(t->image, &like, META_SAME_PRINCIPAL, count_entry, t);
}

static acl_operations with_all(acl_operations operations) {
    return (operations & ACL_BIT(ACL_ALL)) != 0 ? EVERYTHING : operations;
}

/* Allowing an operation may imply another. Denying one does not. */
static acl_operations decide(const config_server *config, tally t, acl_resource resource,
                             tm_str name) {
    meta_acls_walk_patterns(t.image, resource, name, count_pattern, &t);
    if (!t.has_acls) return config->acls.allow_everyone ? EVERYTHING : 0;
    acl_operations allowed = with_all(t.allowed);
    if ((allowed & IMPLY_DESCRIBE) != 0) allowed |= ACL_BIT(ACL_DESCRIBE);
    if ((allowed & ACL_BIT(ACL_ALTER_CONFIGS)) != 0) allowed |= ACL_BIT(ACL_DESCRIBE_CONFIGS);
    return allowed & (acl_operations)~with_all(t.denied);
}

static bool is_loaded(const meta_image *image) {
    return image != NULL && image->index > 0;
}

acl_operations acl_allowed_operations(const config_server *config, const meta_image *image,
                                      acl_subject who, acl_resource resource, tm_str name) {
    if (!config->acls.enabled || acl_is_super_user(config, who.principal)) return EVERYTHING;
    return is_loaded(image) ? decide(config, (tally){image, who}, resource, name) : 0;
}

bool acl_allows(const config_server *config, const meta_image *image, acl_subject who,
                acl_operation operation, acl_resource resource, tm_str name) {
    return (acl_allowed_operations(config, image, who, resource, name) & ACL_BIT(operation)) != 0;
}

typedef struct {
    const config_server *config;
    tally blank;
    acl_operation operation;
} grant_search;

static bool grants_nothing(void *context, const meta_acl_entry *entry) {
    const grant_search *s = context;
    const acl_scope *scope = &entry->scope;
    tally t = s->blank;
    if ((with_all(entry->allowed) & ACL_BIT(s->operation)) == 0 ||
        !(tm_str_equal(scope->principal, t.who.principal) ||
          tm_str_is(scope->principal, ACL_EVERY_USER)) ||
        !covers_host(&t, entry))
        return true;
    t.is_prefix = scope->pattern == ACL_PREFIXED;
    return (decide(s->config, t, (acl_resource)scope->resource, scope->name) &
            ACL_BIT(s->operation)) == 0;
}

bool acl_allows_some(const config_server *config, const meta_image *image, acl_subject who,
                     acl_operation operation, acl_resource resource) {
    /* No ACL has the empty name, so it stands for those that only the wildcard covers. */
    if (acl_allows(config, image, who, operation, resource, tm_str_of(""))) return true;
    grant_search s = {config, {image, who}, operation};
    for (int pattern = ACL_LITERAL; is_loaded(image) && pattern <= ACL_PREFIXED; pattern++) {
        if (!meta_acls_walk(image, &(acl_scope){(int)resource, pattern}, META_SAME_TYPES,
                            grants_nothing, &s))
            return true;
    }
    return false;
}
