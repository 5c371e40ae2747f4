/* Who counts as a node, and so may fetch as a follower, register as a broker or vote.
 *
 * If no listener authenticates, everyone does. Otherwise it is whoever has the principal with which
 * this node itself connects to others, or one in super.users. The rule reads only the settings, so
 * it holds before any metadata is loaded. */
#pragma once

#include "auth/identity.h"
#include "base/link.h"
#include "config/server.h"

/* Completes an identity at its link's first frame, or on a SASL listener once it has its user. */
void auth_trust_settle(auth_identity *identity, const config_server *config,
                       const config_listener *listener, const tm_link *link);
/* For a link that speaks as a node. Logs a refusal. */
bool auth_trust_admits_peer(const auth_identity *identity, const tm_link *link);
/* Whether whoever logs in by this name is a node. */
bool auth_trust_is_node_name(const config_server *config, tm_str user);

/* Logs each listener that lets in more than its operator may think. */
void auth_trust_warn(const config_server *config);
