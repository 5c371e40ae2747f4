/* The authorizer's settings. */
#include "config/loader.h"

#define STANDARD_AUTHORIZER "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

static tm_rc load_super_users(config_loader *loader) {
    config_acls *acls = &loader->config->acls;
    tm_str list = tm_str_of(acls->super_users_text);
    tm_str *users = TM_ARENA_NEW(loader->arena, tm_str, list.size / 2 + 1);
    acls->super_users = users;
    while (list.size > 0) {
        tm_str user = list, type, name;
        if (!config_split(list, ';', &user, &list)) list.size = 0;
        user = config_trim(user);
        if (user.size == 0) continue;
        if (!config_split(user, ':', &type, &name) || type.size == 0 || name.size == 0) {
            return config_reject(loader, "super.users",
                                 "has %s, but each must be a principal such as User:admin",
                                 config_quote(loader->arena, user));
        }
        if (memmem(name.data, name.size, ",User:", strlen(",User:")) != NULL)
            config_warn(loader, "super.users", "separates principals with \";\", and not \",\"");
        users[acls->super_user_count++] = user;
    }
    return TM_OK;
}

tm_rc config_load_acls(config_loader *loader) {
    config_acls *acls = &loader->config->acls;
    acls->enabled = acls->class_name != NULL;
    if (acls->enabled && strcmp(acls->class_name, STANDARD_AUTHORIZER) != 0) {
        config_reject(loader, "authorizer.class.name", "is %s, but tidemark loads no Java classes",
                      config_quote(loader->arena, tm_str_of(acls->class_name)));
        return tm_hint(loader->err, "Its own ACLs are switched on by " STANDARD_AUTHORIZER ".");
    }
    if (!acls->enabled && !acls->allow_everyone &&
        config_given(loader, "allow.everyone.if.no.acl.found") != NULL) {
        config_warn(loader, "allow.everyone.if.no.acl.found",
                    "has no effect: without authorizer.class.name, everyone may do everything");
    }
    return load_super_users(loader);
}
