/* Linked into a copy of the program in place of wire/protocol.c, which makes it a release that
 * speaks other versions: those in SPOKEN_PROTOCOL, as "MIN-MAX". */
#include <stdlib.h>

#include "wire/protocol.h"

wire_protocol_range wire_protocol_spoken(void) {
    const char *text = getenv("SPOKEN_PROTOCOL");
    TM_ASSERT(text != NULL);
    char *dash;
    long min = strtol(text, &dash, 10);
    TM_ASSERT(*dash == '-');
    return (wire_protocol_range){(int16_t)min, (int16_t)strtol(dash + 1, NULL, 10)};
}
