/* How an image's trees are ordered. For the files of this folder only. */
#pragma once

#include "meta/image.h"

typedef struct {
    int32_t index; /* First, so that a bare index serves as a key. */
    meta_partition state;
} meta_partition_item;

int meta_order_by_index(const void *a, const void *b);
int meta_order_by_name(const void *a, const void *b);
int meta_order_by_id(const void *a, const void *b);
