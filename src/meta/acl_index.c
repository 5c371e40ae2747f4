#include "meta/acl_index.h"

#include "meta/shared.h"
#include "meta/tree.h"

typedef struct {
    acl_scope scope;
    meta_acl_likeness likeness;
} probe;

static int compare(const acl_scope *a, const acl_scope *b, meta_acl_likeness likeness) {
    int order = a->resource != b->resource ? a->resource - b->resource : a->pattern - b->pattern;
    if (order == 0 && likeness >= META_SAME_NAME) order = tm_str_compare(a->name, b->name);
    if (order == 0 && likeness >= META_SAME_PRINCIPAL)
        order = tm_str_compare(a->principal, b->principal);
    if (order == 0 && likeness >= META_SAME_HOST) order = tm_str_compare(a->host, b->host);
    return order;
}

/* An entry begins with its scope, so a bare scope serves as a key. */
static int order_entries(const void *a, const void *b) {
    return compare(a, b, META_SAME_HOST);
}

static int order_probe(const void *key, const void *entry) {
    const probe *wanted = key;
    return compare(&wanted->scope, entry, wanted->likeness);
}

meta_acl_entry meta_acls_find(const meta_image *image, const acl_scope *scope) {
    const meta_acl_entry *entry = meta_tree_find(image->acls, order_entries, scope);
    return entry != NULL ? *entry : (meta_acl_entry){*scope};
}

static meta_acl_entry *new_entry(const acl_scope *scope) {
    meta_acl_entry *entry = meta_shared_new(sizeof *entry + meta_acl_bytes(scope), NULL);
    *entry = (meta_acl_entry){*scope, .network = acl_network_parse(scope->host)};
    char *room = (char *)(entry + 1);
    tm_str *texts[] = {&entry->scope.name, &entry->scope.principal, &entry->scope.host};
    for (size_t at = 0; at < TM_COUNT(texts); at++) {
        if (texts[at]->size > 0) memcpy(room, texts[at]->data, texts[at]->size);
        texts[at]->data = room;
        room += texts[at]->size;
    }
    return entry;
}

void meta_acls_put(meta_image *draft, const acl_scope *scope, acl_operations allowed,
                   acl_operations denied) {
    meta_acl_entry earlier = meta_acls_find(draft, scope);
    if (earlier.allowed == allowed && earlier.denied == denied) return;
    int more = __builtin_popcount(allowed) + __builtin_popcount(denied) -
               __builtin_popcount(earlier.allowed) - __builtin_popcount(earlier.denied);
    draft->acl_count += more;
    draft->acl_bytes += more * (int64_t)meta_acl_bytes(scope);
    draft->acls_changed_index = draft->index;
    meta_acl_entry *entry = new_entry(scope); /* `scope` may lie in the one that it replaces. */
    entry->allowed = allowed;
    entry->denied = denied;
    if ((allowed | denied) == 0) {
        meta_tree_remove(&draft->acls, order_entries, entry);
    } else {
        uint64_t seed = (uint64_t)draft->index * META_ACLS_MAX + (uint64_t)draft->acl_count;
        meta_tree_put(&draft->acls, order_entries, entry, draft->hash ^ seed);
    }
    meta_shared_unref(entry);
}

typedef struct {
    meta_acl_visit *visit;
    void *context;
} visitor;

static bool visit_entry(void *context, const void *entry) {
    const visitor *v = context;
    return v->visit(v->context, entry);
}

bool meta_acls_walk(const meta_image *image, const acl_scope *like, meta_acl_likeness likeness,
                    meta_acl_visit *visit, void *context) {
    return meta_tree_walk(image->acls, order_probe, &(probe){*like, likeness}, visit_entry,
                          &(visitor){visit, context});
}

static bool visit_literal(const meta_image *image, acl_resource resource, tm_str name, visitor v) {
    probe wanted = {{(int)resource, ACL_LITERAL, name}, META_SAME_NAME};
    const meta_acl_entry *entry = meta_tree_find(image->acls, order_probe, &wanted);
    return entry == NULL || v.visit(v.context, entry);
}

bool meta_acls_walk_patterns(const meta_image *image, acl_resource resource, tm_str name,
                             meta_acl_visit *visit, void *context) {
    visitor v = {visit, context};
    if (!visit_literal(image, resource, tm_str_of(ACL_WILDCARD), v)) return false;
    if (!tm_str_is(name, ACL_WILDCARD) && !visit_literal(image, resource, name, v)) return false;
    /* No prefix of the name is longer than what it shares with the nearest entry below it. */
    probe wanted = {{(int)resource, ACL_PREFIXED, name}, META_SAME_NAME};
    while (wanted.scope.name.size > 0) {
        const meta_acl_entry *entry = meta_tree_floor(image->acls, order_probe, &wanted);
        if (entry == NULL || compare(&entry->scope, &wanted.scope, META_SAME_TYPES) != 0) break;
        tm_str found = entry->scope.name;
        size_t shared = 0, most = tm_min_size(found.size, wanted.scope.name.size);
        while (shared < most && found.data[shared] == name.data[shared]) shared++;
        if (shared == found.size && shared > 0) {
            if (!visit(context, entry)) return false;
            shared--;
        }
        wanted.scope.name.size = shared;
    }
    return true;
}

static void visit_change(void *context, const void *before, const void *after) {
    visit_entry(context, after != NULL ? after : &(meta_acl_entry){*(const acl_scope *)before});
}

void meta_acls_diff(const meta_image *before, const meta_image *after, meta_acl_visit *visit,
                    void *context) {
    meta_tree_diff(before != NULL ? before->acls : NULL, after->acls, order_entries, visit_change,
                   &(visitor){visit, context});
}
