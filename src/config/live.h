/* The settings of a broker that can be changed while it runs. The metadata log holds the changes.
 */
#pragma once

#include "config/server.h"

/* By the broker's name for it, which may be an alias. NULL if there is none. */
const config_setting *config_broker_setting(tm_str name);
bool config_setting_is_live(const config_setting *setting);

/* Checks changes before they are stored. TM_UNSUPPORTED is a setting that cannot be changed this
 * way, and TM_INVALID a bad name or value. The message is for the client. */
TM_MUST_USE tm_rc config_live_check(config_pairs changes, bool for_every_broker, tm_error *err);
/* For changes that leave no broker untouched. They outrank the nodes' files, so they must let in
 * the request that would undo them. */
TM_MUST_USE tm_rc config_live_check_undoable(const config_server *own, config_pairs changes,
                                             tm_error *err);
/* For stored changes, on a copy of a loaded config. One that this build refuses is skipped. */
void config_live_apply(config_server *config, config_pairs changes);
