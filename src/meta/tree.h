/* A persistent ordered set of shared blocks: a treap whose nodes are shared blocks too. A change
 * copies the nodes on its path that another tree also holds. NULL is the empty tree. */
#pragma once

#include "base/core.h"

typedef struct meta_node meta_node;
typedef int meta_order(const void *a, const void *b);
typedef void meta_pair_visit(void *context, const void *before, const void *after);

const void *meta_tree_find(const meta_node *tree, meta_order *order, const void *key);
/* The least item above `key`, or the least of all for NULL. */
const void *meta_tree_next(const meta_node *tree, meta_order *order, const void *key);
/* The greatest item that is not above `key`. */
const void *meta_tree_floor(const meta_node *tree, meta_order *order, const void *key);
/* Visits, in order, the items that equal `key`, until `visit` returns false; then so does this.
 * `order` is given the key first, and may be coarser than the tree's. */
bool meta_tree_walk(const meta_node *tree, meta_order *order, const void *key,
                    bool (*visit)(void *context, const void *item), void *context);

/* Adds the item or replaces its equal, taking a reference of its own. The tree's balance comes from
 * `seed`, which must differ between items and be out of a client's control. */
void meta_tree_put(meta_node **tree, meta_order *order, const void *item, uint64_t seed);
void meta_tree_remove(meta_node **tree, meta_order *order, const void *key);

/* Visits, in order, each key whose item is not the same block in both. */
void meta_tree_diff(const meta_node *before, const meta_node *after, meta_order *order,
                    meta_pair_visit *visit, void *context);
