/* From a request's method and target to its handler. */
#pragma once

#include "routes/request.h"

/* Sets the request's route, or NULL, with its parameters and query still encoded. */
void router_match(struct request *request);

/* Answers the request, through its route if it has one and the request is well formed. */
void router_dispatch(struct request *request);
