#include "base/address.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

static void fuzz(struct slice input)
{
    struct address address = {0};
    if (!address_parse(input, 6379, &address)) {
        return;
    }
    struct slice host = slice_of(address.host);
    holds(address.port >= 0 && address.port <= UINT16_MAX);
    holds(host.size && text_is_printable(host) && contains(input, host));

    struct address again = {0};
    char *shown = address_format(&address);
    holds(address_parse(slice_of(shown), 1, &again) && address_equal(&address, &again));
    free(shown);
}
