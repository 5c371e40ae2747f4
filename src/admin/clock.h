/* The time, for the commands and the HTTP API, which run on no loop of a node. */
#pragma once

#include <stdint.h>

/* Monotonic. Deadlines go by the first. */
int64_t admin_now_ms(void);
int64_t admin_now_us(void);

int64_t admin_wall_us(void); /* Since 1970. */
