/* Tells what a crash leaves at the end of a file from damage. */
#pragma once

#include "log/scan.h"

typedef struct {
    bool is_cut_short;    /* The file ends inside the bad batch. */
    bool looks_unwritten; /* It has zeros where a write that never reached the disk leaves them. */
    bool has_batches;     /* A sound batch lies further on in the file. */
} log_tail;

/* Examines the file from where the scan met a problem. A read that fails is left in the scan. */
log_tail log_examine_tail(log_scan *scan);
