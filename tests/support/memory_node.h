/* The files and directories of memory_fs. Each has a current state, a durable one, and the changes
 * that lead from the durable to the current. */
#pragma once

#include "base/buf.h"
#include "base/memory.h"
#include "support/rng.h"

typedef struct memory_node memory_node;

typedef struct {
    char *name;
    memory_node *node;
} memory_entry;

typedef struct {
    tm_buf bytes;
    TM_VEC(memory_entry) entries;
} memory_state;

typedef struct {
    /* In a file: a write, or with no bytes a truncation to `position`. */
    int64_t position;
    tm_bytes bytes;
    /* In a directory: the node loses one name, gains another, or both. */
    const char *old_name, *new_name;
    memory_node *node;
} memory_change;

struct memory_node {
    int references, open_files;
    bool is_directory, locked, removed, sync_failed;
    int64_t allocated; /* Space that it takes up without holding bytes. */
    memory_state current, durable;
    TM_VEC(memory_change) changes;
};

memory_node *memory_node_new(bool is_directory);
void memory_node_unref(memory_node *node);
memory_node *memory_node_child(const memory_node *directory, tm_str name);
void memory_node_change(memory_node *node, memory_change change); /* Copies what it is given. */
int64_t memory_node_size(const memory_node *node);

void memory_node_sync(memory_node *node);
void memory_tree_sync(memory_node *node);
void memory_tree_lose_power(memory_node *node, rng *chance); /* NULL loses every change. */
int64_t memory_tree_restart(memory_node *node); /* Clears locks and failures; returns its size. */
