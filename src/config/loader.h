/* What the steps of config_server_load share. Private to this module. */
#pragma once

#include "config/address.h"
#include "config/properties.h"
#include "config/server.h"
#include "config/text.h"

typedef struct {
    config_server *config;
    tm_arena *arena; /* The config's. */
    config_properties properties;
    TM_VEC(const char *) warnings;
    config_listener *listeners; /* The config's, while they may still change. */
    config_voter *voters;
    tm_error *err;
} config_loader;

/* The property that sets `name`, under that name or its alias, or NULL. */
const config_property *config_given(const config_loader *loader, const char *name);
/* Each begins its message with where `name` was set, if it was, and then the name. */
tm_rc config_reject(config_loader *loader, const char *name, const char *format, ...)
    TM_PRINTF(3, 4);
void config_warn(config_loader *loader, const char *name, const char *format, ...) TM_PRINTF(3, 4);

/* The steps, in order. */
TM_MUST_USE tm_rc config_load_environment(config_loader *loader, char *const *environment);
TM_MUST_USE tm_rc config_load_values(config_loader *loader);
TM_MUST_USE tm_rc config_load_voters_and_roles(config_loader *loader);
TM_MUST_USE tm_rc config_load_listeners(config_loader *loader);
TM_MUST_USE tm_rc config_load_sasl(config_loader *loader);
TM_MUST_USE tm_rc config_place_own_voter(config_loader *loader);
TM_MUST_USE tm_rc config_load_directories(config_loader *loader);
TM_MUST_USE tm_rc config_load_acls(config_loader *loader);
TM_MUST_USE tm_rc config_load_limits(config_loader *loader);
TM_MUST_USE tm_rc config_load_groups(config_loader *loader);
TM_MUST_USE tm_rc config_load_http(config_loader *loader, bool has_file);

/* Part of config_load_voters_and_roles. */
void config_warn_of_other_roles(config_loader *loader);
/* This node's entry among the voters, or NULL. */
const config_voter *config_own_voter(const config_server *config);
/* Parts of config_load_listeners. */
TM_MUST_USE tm_rc config_load_protocols(config_loader *loader);
TM_MUST_USE tm_rc config_load_targets(config_loader *loader);
/* `prefix` is that of its overrides. It `accepts` if it is a listener of this node. */
TM_MUST_USE tm_rc config_check_tls(config_loader *loader, const char *prefix, bool accepts,
                                   config_security *security);
/* Part of config_load_http: the users of sasl.jaas.config, which no listener need have. */
TM_MUST_USE tm_rc config_load_http_users(config_loader *loader);
/* The last step: warns of the settings of TLS and SASL, and the overrides, that nothing uses. */
TM_MUST_USE tm_rc config_account_for_security(config_loader *loader);

/* Parses the property into the setting's field of `values`, or says what is wrong with it. */
TM_MUST_USE tm_rc config_store_given(config_loader *loader, const config_setting *setting,
                                     const config_property *given, int64_t scale, void *values);
const char *config_listener_prefix(tm_arena *arena, const char *listener); /* "listener.name.x." */
/* The property named `prefix` and then `name`, or NULL. */
const config_property *config_given_with(const config_loader *loader, const char *prefix,
                                         const char *name);
/* Stores in `out` each security setting that is given with this prefix. */
TM_MUST_USE tm_rc config_override_security(config_loader *loader, const char *prefix,
                                           config_security *out);

/* Whether a later property has the same name. Warns if that is in the file, with another value. */
bool config_warn_if_set_again(config_loader *loader, const config_property *property);
/* What to say after the name of a property that no field takes, or NULL if one does. */
const char *config_explain_unused(tm_str name, tm_arena *arena);
/* Whether it is listener.name.NAME.MECHANISM.SETTING, which config_load_sasl reads. */
bool config_is_for_one_mechanism(tm_str name);

/* For a command's settings: fills in the login, from the properties that the second names. */
TM_MUST_USE tm_rc config_load_client_login(config_loader *loader, config_security *security);
bool config_is_login_property(tm_str name);
