#include "tests/support/keep.h"

#include "base/memory.h"
#include "base/text.h"

#include <pthread.h>

void *keep(void *allocated)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static struct buffer kept;
    pthread_mutex_lock(&mutex);
    buffer_add(&kept, slice_make(&allocated, sizeof allocated));
    pthread_mutex_unlock(&mutex);
    return memory_check(allocated);
}

static char *keep_text(struct buffer *text)
{
    buffer_extend(text, 0);
    return keep(text->bytes);
}

char *textf(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return keep_text(&text);
}

char *jsonf(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] == '\'') {
            text.bytes[i] = '"';
        }
    }
    return keep_text(&text);
}

char *repeated(const char *piece, size_t times)
{
    struct buffer text = {0};
    for (size_t i = 0; i < times; i++) {
        buffer_add_text(&text, piece);
    }
    return keep_text(&text);
}

char *percent_encoded(const char *text)
{
    struct buffer encoded = {0};
    text_add_percent_encoded(&encoded, slice_of(text));
    return keep_text(&encoded);
}

static void add_copies(struct buffer *list, const char *const *items)
{
    for (; items && *items; items++) {
        const char *copy = textf("%s", *items);
        buffer_add(list, slice_make(&copy, sizeof copy));
    }
}

const char *const *args_join(const char *const *first, const char *const *second)
{
    struct buffer list = {0};
    add_copies(&list, first);
    add_copies(&list, second);
    const char *end = NULL;
    buffer_add(&list, slice_make(&end, sizeof end));
    return keep(list.bytes);
}
