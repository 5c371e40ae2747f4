#include "wire/errors.h"

#define NAME_CASE(name, code)                                                                      \
    case code: return #name;

const char *wire_error_name(int code) {
    switch (code) {
        WIRE_ERRORS(NAME_CASE)
    default: return "UNRECOGNIZED_ERROR_CODE";
    }
}
