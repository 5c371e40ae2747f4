#include "wire/protocol.h"

wire_protocol_range wire_protocol_spoken(void) {
    return (wire_protocol_range){.min = 0, .max = 0};
}
