#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *memory_check(void *allocated)
{
    if (!allocated) {
        fputs("holdfast: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

void *memory_alloc(size_t size)
{
    return memory_check(malloc(size ? size : 1));
}

void *memory_zeroed(size_t size)
{
    return memory_check(calloc(1, size ? size : 1));
}

void *memory_resize(void *block, size_t size)
{
    return memory_check(realloc(block, size ? size : 1));
}

char *memory_strdup(const char *text)
{
    return memory_check(strdup(text));
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_check(length < 0 ? NULL : text);
}
