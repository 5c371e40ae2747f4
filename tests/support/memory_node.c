#include "support/memory_node.h"

/* NOLINTBEGIN(misc-no-recursion): as deep as the tree. */

memory_node *memory_node_new(bool is_directory) {
    memory_node *node = TM_NEW(memory_node);
    node->references = 1;
    node->is_directory = is_directory;
    return node;
}

static void clear_state(memory_state *state) {
    tm_buf_free(&state->bytes);
    TM_EACH (entry, state->entries.items, state->entries.count) {
        free(entry->name);
        memory_node_unref(entry->node);
    }
    TM_VEC_FREE(&state->entries);
}

static void clear_changes(memory_node *node) {
    TM_EACH (change, node->changes.items, node->changes.count) {
        free((void *)change->bytes.data);
        free((void *)change->old_name);
        free((void *)change->new_name);
        memory_node_unref(change->node);
    }
    node->changes.count = 0;
}

void memory_node_unref(memory_node *node) {
    if (node == NULL || --node->references > 0) return;
    clear_state(&node->current);
    clear_state(&node->durable);
    clear_changes(node);
    TM_VEC_FREE(&node->changes);
    free(node);
}

static memory_entry *find(const memory_state *state, tm_str name) {
    TM_EACH (entry, state->entries.items, state->entries.count) {
        if (strncmp(entry->name, name.data, name.size) == 0 && entry->name[name.size] == '\0') {
            return entry;
        }
    }
    return NULL;
}

memory_node *memory_node_child(const memory_node *directory, tm_str name) {
    const memory_entry *entry = find(&directory->current, name);
    return entry != NULL ? entry->node : NULL;
}

static void drop_entry(memory_state *state, memory_entry *entry) {
    free(entry->name);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the entry holds a reference of its own. */
    memory_node_unref(entry->node);
    *entry = state->entries.items[--state->entries.count];
}

static void add_entry(memory_state *state, const char *name, memory_node *node) {
    node->references++;
    TM_VEC_PUSH(&state->entries, (memory_entry){tm_strdup(name), node});
}

static void extend_with_zeros(tm_buf *bytes, size_t size) {
    if (size <= bytes->size) return;
    size_t more = size - bytes->size;
    memset(tm_buf_extend(bytes, more), 0, more);
}

static void apply(memory_state *state, const memory_change *change) {
    if (change->node == NULL) {
        size_t end = (size_t)change->position + change->bytes.size;
        extend_with_zeros(&state->bytes, end);
        if (change->bytes.data == NULL) {
            state->bytes.size = end;
        } else if (change->bytes.size > 0) {
            memcpy(state->bytes.data + change->position, change->bytes.data, change->bytes.size);
        }
        return;
    }
    memory_entry *entry =
        change->old_name != NULL ? find(state, tm_str_of(change->old_name)) : NULL;
    if (entry != NULL && entry->node == change->node) drop_entry(state, entry);
    if (change->new_name == NULL) return;
    entry = find(state, tm_str_of(change->new_name));
    if (entry != NULL) drop_entry(state, entry);
    /* No name survives a later rename of the same node, even when the steps between were lost. */
    TM_EACH (other, state->entries.items, change->old_name != NULL ? state->entries.count : 0) {
        if (other->node == change->node) drop_entry(state, other);
    }
    add_entry(state, change->new_name, change->node);
}

void memory_node_change(memory_node *node, memory_change change) {
    if (change.bytes.data != NULL)
        change.bytes.data = tm_copy(change.bytes.data, change.bytes.size);
    change.old_name = tm_strdup(change.old_name);
    change.new_name = tm_strdup(change.new_name);
    if (change.node != NULL) change.node->references++;
    TM_VEC_PUSH(&node->changes, change);
    apply(&node->current, &change);
}

int64_t memory_node_size(const memory_node *node) {
    return tm_max(node->allocated, (int64_t)node->current.bytes.size);
}

void memory_node_sync(memory_node *node) {
    TM_EACH (change, node->changes.items, node->changes.count) apply(&node->durable, change);
    clear_changes(node);
}

void memory_tree_sync(memory_node *node) {
    memory_node_sync(node);
    TM_EACH (entry, node->current.entries.items, node->current.entries.count) {
        memory_tree_sync(entry->node);
    }
}

static void apply_torn(memory_state *state, memory_change change, rng *chance) {
    if (change.bytes.size == 0) return;
    if (rng_percent(chance, 50)) {
        extend_with_zeros(&state->bytes, (size_t)change.position + change.bytes.size);
    }
    if (rng_percent(chance, 25)) return;
    size_t split = (size_t)rng_range(chance, 0, (int64_t)change.bytes.size - 1);
    if (rng_percent(chance, 75)) {
        change.bytes.size = split;
    } else {
        change.position += (int64_t)split;
        change.bytes = (tm_bytes){change.bytes.data + split, change.bytes.size - split};
    }
    apply(state, &change);
}

/* Usually a prefix of the changes survives, as with a journal; sometimes any subset. */
static void keep_some_changes(memory_node *node, rng *chance) {
    size_t count = node->changes.count;
    size_t kept = rng_percent(chance, 30) ? count : (size_t)rng_range(chance, 0, (int64_t)count);
    bool reordered = rng_percent(chance, 30);
    for (size_t i = 0; i < count; i++) {
        if (i < kept || (reordered && rng_percent(chance, 50))) {
            apply(&node->durable, &node->changes.items[i]);
        } else if ((i == kept || reordered) && rng_percent(chance, 60)) {
            apply_torn(&node->durable, node->changes.items[i], chance);
        }
    }
}

void memory_tree_lose_power(memory_node *node, rng *chance) {
    if (node->changes.count > 0) {
        if (chance != NULL) keep_some_changes(node, chance);
        clear_changes(node);
        clear_state(&node->current);
        tm_buf_append(&node->current.bytes, node->durable.bytes.data, node->durable.bytes.size);
        TM_EACH (entry, node->durable.entries.items, node->durable.entries.count) {
            add_entry(&node->current, entry->name, entry->node);
        }
    }
    TM_EACH (entry, node->current.entries.items, node->current.entries.count) {
        memory_tree_lose_power(entry->node, chance);
    }
}

int64_t memory_tree_restart(memory_node *node) {
    node->locked = node->removed = node->sync_failed = false;
    int64_t size = memory_node_size(node);
    TM_EACH (entry, node->current.entries.items, node->current.entries.count) {
        size += memory_tree_restart(entry->node);
    }
    return size;
}

/* NOLINTEND(misc-no-recursion) */
