#include "meta/tree.h"

#include "meta/shared.h"

struct meta_node {
    meta_node *child[2]; /* Lesser, greater. */
    const void *item;
    uint64_t priority; /* No child's is higher. */
};

static void release_node(void *block) {
    meta_node *node = block;
    meta_shared_unref(node->child[0]);
    meta_shared_unref(node->child[1]);
    meta_shared_unref(node->item);
}

static meta_node *new_node(const void *item, uint64_t priority) {
    meta_node *node = meta_shared_new(sizeof *node, release_node);
    node->item = meta_shared_ref(item);
    node->priority = priority;
    return node;
}

/* Makes the node safe to change. Its parent must be so already. */
static meta_node *own(meta_node **link) {
    meta_node *node = *link;
    if (meta_shared_is_sole(node)) return node;
    meta_node *copy = new_node(node->item, node->priority);
    for (int side = 0; side < 2; side++) copy->child[side] = meta_shared_ref(node->child[side]);
    meta_shared_unref(node);
    *link = copy;
    return copy;
}

/* Puts the child on `side` in its parent's place, and returns the link to the parent. */
static meta_node **raise_child(meta_node **link, int side) {
    meta_node *parent = own(link);
    meta_node *child = own(&parent->child[side]);
    parent->child[side] = child->child[!side];
    child->child[!side] = parent;
    *link = child;
    return &child->child[!side];
}

static uint64_t scramble(uint64_t seed) {
    for (int round = 0; round < 3; round++) seed = (seed ^ (seed >> 31)) * 0x9e3779b97f4a7c15U + 1;
    return seed;
}

const void *meta_tree_find(const meta_node *tree, meta_order *order, const void *key) {
    while (tree != NULL) {
        int sign = order(key, tree->item);
        if (sign == 0) return tree->item;
        tree = tree->child[sign > 0];
    }
    return NULL;
}

const void *meta_tree_next(const meta_node *tree, meta_order *order, const void *key) {
    const void *least = NULL;
    while (tree != NULL) {
        bool above = key == NULL || order(tree->item, key) > 0;
        if (above) least = tree->item;
        tree = tree->child[!above];
    }
    return least;
}

const void *meta_tree_floor(const meta_node *tree, meta_order *order, const void *key) {
    const void *greatest = NULL;
    while (tree != NULL) {
        bool fits = order(key, tree->item) >= 0;
        if (fits) greatest = tree->item;
        tree = tree->child[fits];
    }
    return greatest;
}

bool meta_tree_walk(const meta_node *tree, meta_order *order, const void *key,
                    bool (*visit)(void *context, const void *item), void *context) {
    while (tree != NULL) {
        int sign = order(key, tree->item);
        if (sign == 0 && !(meta_tree_walk(tree->child[0], order, key, visit, context) &&
                           visit(context, tree->item)))
            return false;
        tree = tree->child[sign >= 0];
    }
    return true;
}

void meta_tree_put(meta_node **tree, meta_order *order, const void *item, uint64_t seed) {
    if (*tree == NULL) {
        *tree = new_node(item, scramble(seed));
        return;
    }
    meta_node *node = own(tree);
    int sign = order(item, node->item);
    if (sign == 0) {
        const void *replaced = node->item;
        node->item = meta_shared_ref(item);
        meta_shared_unref(replaced);
        return;
    }
    int side = sign > 0;
    meta_tree_put(&node->child[side], order, item, seed);
    if (node->child[side]->priority > node->priority) raise_child(tree, side);
}

void meta_tree_remove(meta_node **tree, meta_order *order, const void *key) {
    for (;;) {
        TM_ASSERT(*tree != NULL);
        int sign = order(key, (*tree)->item);
        if (sign == 0) break;
        tree = &own(tree)->child[sign > 0];
    }
    while ((*tree)->child[0] != NULL && (*tree)->child[1] != NULL) {
        tree = raise_child(tree, (*tree)->child[1]->priority > (*tree)->child[0]->priority);
    }
    meta_node *removed = *tree;
    *tree = meta_shared_ref(removed->child[removed->child[0] == NULL]);
    meta_shared_unref(removed);
}

typedef struct {
    meta_order *order;
    meta_pair_visit *visit;
    void *context;
} walk;

/* The highest node strictly between the bounds, of which NULL is open. */
static const meta_node *narrow(const walk *w, const meta_node *node, const void *low,
                               const void *high) {
    while (node != NULL) {
        if (low != NULL && w->order(node->item, low) <= 0) {
            node = node->child[1];
        } else if (high != NULL && w->order(node->item, high) >= 0) {
            node = node->child[0];
        } else {
            break;
        }
    }
    return node;
}

static void diff_between(const walk *w, const meta_node *before, const meta_node *after,
                         const void *low, const void *high) {
    if (before == after) return;
    before = narrow(w, before, low, high);
    after = narrow(w, after, low, high);
    if (before == after) return;
    bool before_is_higher = after == NULL || (before != NULL && before->priority > after->priority);
    const void *pivot = before_is_higher ? before->item : after->item;
    diff_between(w, before, after, low, pivot);
    const void *was = meta_tree_find(before, w->order, pivot);
    const void *is = meta_tree_find(after, w->order, pivot);
    if (was != is) w->visit(w->context, was, is);
    diff_between(w, before, after, pivot, high);
}

void meta_tree_diff(const meta_node *before, const meta_node *after, meta_order *order,
                    meta_pair_visit *visit, void *context) {
    diff_between(&(walk){order, visit, context}, before, after, NULL, NULL);
}
