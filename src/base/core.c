#include "base/core.h"

#include <stdio.h>
#include <stdlib.h>

void tm_panic(const char *file, int line, const char *what) {
    (void)fprintf(stderr, "tidemark: internal check failed at %s:%d: %s\n", file, line, what);
    abort();
}
