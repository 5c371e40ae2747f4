/* Finds the ACLs that a filter matches, looking only where its leading fields allow. */
#include "meta/acl_index.h"

typedef struct {
    const meta_image *image;
    const acl_binding *filter;
    meta_acl_search *search;
} quest;

static bool takes_number(int wanted, int number) {
    return wanted == ACL_ANY || wanted == number;
}

static bool takes_text(tm_str wanted, tm_str text) {
    return wanted.data == NULL || tm_str_equal(wanted, text);
}

static bool look_at_entry(void *context, const meta_acl_entry *entry) {
    const quest *q = context;
    const acl_binding *filter = q->filter;
    if (q->search->looks_left-- <= 0) return false;
    if (!takes_text(filter->scope.principal, entry->scope.principal) ||
        !takes_text(filter->scope.host, entry->scope.host))
        return true;
    for (int permission = ACL_DENY; permission <= ACL_ALLOW; permission++) {
        if (!takes_number(filter->permission, permission)) continue;
        unsigned left = permission == ACL_DENY ? entry->denied : entry->allowed;
        for (; left != 0; left &= left - 1) {
            acl_binding found = {entry->scope, __builtin_ctz(left), permission};
            if (takes_number(filter->operation, found.operation) &&
                !q->search->visit(q->search->context, &found))
                return false;
        }
    }
    return true;
}

/* `like` gives the two types and the name, which is null for all. */
static bool look_under(quest *q, acl_scope like) {
    like.principal = q->filter->scope.principal;
    meta_acl_likeness likeness = like.principal.data != NULL ? META_SAME_PRINCIPAL : META_SAME_NAME;
    return meta_acls_walk(q->image, &like, like.name.data != NULL ? likeness : META_SAME_TYPES,
                          look_at_entry, q);
}

static bool look_at_pattern(void *context, const meta_acl_entry *entry) {
    quest *q = context;
    return q->search->looks_left-- > 0 && look_under(q, entry->scope);
}

static bool look_at_type(quest *q, acl_resource resource) {
    const acl_scope *wanted = &q->filter->scope;
    if (wanted->pattern == ACL_MATCH && wanted->name.data != NULL)
        return meta_acls_walk_patterns(q->image, resource, wanted->name, look_at_pattern, q);
    for (int pattern = ACL_LITERAL; pattern <= ACL_PREFIXED; pattern++) {
        if ((wanted->pattern == ACL_MATCH || takes_number(wanted->pattern, pattern)) &&
            !look_under(q, (acl_scope){(int)resource, pattern, wanted->name}))
            return false;
    }
    return true;
}

bool meta_acls_search(const meta_image *image, const acl_binding *filter, meta_acl_search *search) {
    quest q = {image, filter, search};
    for (acl_resource resource = ACL_TOPIC; resource <= ACL_USER; resource++) {
        if (takes_number(filter->scope.resource, (int)resource) && !look_at_type(&q, resource))
            return false;
    }
    return true;
}
