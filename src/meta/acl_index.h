/* The ACLs of an image, in order of resource type, pattern type, name, principal and host. */
#pragma once

#include "meta/acl.h"
#include "meta/image.h"

enum { META_ACLS_MAX = 100000, META_ACL_BYTES_MAX = 32 << 20 }; /* In the cluster. */

/* All the ACLs of one scope. */
typedef struct {
    acl_scope scope;
    acl_operations allowed, denied;
    acl_network network; /* Of the scope's host. */
} meta_acl_entry;

static inline size_t meta_acl_bytes(const acl_scope *scope) {
    return scope->name.size + scope->principal.size + scope->host.size;
}

/* With no operations if there is none. */
meta_acl_entry meta_acls_find(const meta_image *image, const acl_scope *scope);
/* Replaces the scope's ACLs, and copies its text. */
void meta_acls_put(meta_image *draft, const acl_scope *scope, acl_operations allowed,
                   acl_operations denied);

/* A visitor returns whether to go on, and a walk whether it came to its end. */
typedef bool meta_acl_visit(void *context, const meta_acl_entry *entry);

/* How many of a scope's fields, from the first, an entry must share. */
typedef enum {
    META_SAME_TYPES = 2,
    META_SAME_NAME,
    META_SAME_PRINCIPAL,
    META_SAME_HOST,
} meta_acl_likeness;

bool meta_acls_walk(const meta_image *image, const acl_scope *like, meta_acl_likeness likeness,
                    meta_acl_visit *visit, void *context);
/* Visits one entry of each pattern that applies to the resource: its name, the wildcard and its
 * prefixes. Each takes logarithmic time. */
bool meta_acls_walk_patterns(const meta_image *image, acl_resource resource, tm_str name,
                             meta_acl_visit *visit, void *context);
/* Visits the entries that differ; one that is gone has no operations. `before` may be NULL. */
void meta_acls_diff(const meta_image *before, const meta_image *after, meta_acl_visit *visit,
                    void *context);

typedef struct {
    bool (*visit)(void *context, const acl_binding *binding); /* Its text is the image's. */
    void *context;
    int64_t looks_left; /* At entries. The search stops when none are left. */
} meta_acl_search;

/* Visits each ACL that a valid filter matches. Those of one pattern come together. */
bool meta_acls_search(const meta_image *image, const acl_binding *filter, meta_acl_search *search);
