/* Who may do what, as Kafka's StandardAuthorizer decides it. A decision reads only the settings
 * and an image, so it is safe on any thread. With the authorizer off, everything is allowed. */
#pragma once

#include "config/server.h"
#include "meta/acl.h"
#include "meta/image.h"

typedef struct {
    tm_str principal, host;
} acl_subject;

/* Whether or not the authorizer is on. */
bool acl_is_super_user(const config_server *config, tm_str principal);

/* An image that is NULL or empty has not been loaded yet, and allows only super users. */
bool acl_allows(const config_server *config, const meta_image *image, acl_subject who,
                acl_operation operation, acl_resource resource, tm_str name);
/* Whether that holds for some name. It may look at every ACL of the type. */
bool acl_allows_some(const config_server *config, const meta_image *image, acl_subject who,
                     acl_operation operation, acl_resource resource);
/* Every operation that acl_allows would. */
acl_operations acl_allowed_operations(const config_server *config, const meta_image *image,
                                      acl_subject who, acl_resource resource, tm_str name);

static inline bool acl_allows_cluster(const config_server *config, const meta_image *image,
                                      acl_subject who, acl_operation operation) {
    return acl_allows(config, image, who, operation, ACL_CLUSTER, tm_str_of(ACL_CLUSTER_NAME));
}
