/* How logins differ while they are fuzzed. */
#pragma once

#include "auth/scram.h"

#define FUZZ_NONCE "abcdefghijklmnopqrstuvwxyz" /* Every nonce. */

/* One round in place of thousands, which would leave the fuzzer no time for anything else. */
auth_key fuzz_stretch(auth_recipe recipe);
