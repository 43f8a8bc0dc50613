/* The URLs of --redis and --redlock. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"

struct redis_url {
    bool tls;
    char *user;          /* or NULL */
    char *password;      /* or NULL */
    char *sentinel_name; /* NULL unless the addresses are Sentinels' */
    int64_t database;
    struct address *addresses;
    size_t address_count;
};

/* A failure's message never quotes the URL, which may hold a password. Free `url` either way. */
bool redis_url_parse(const char *text, struct redis_url *url, struct buffer *error);
void redis_url_free(struct redis_url *url);
