#include "store/redis/slots.h"

#include <stdio.h>

/* Redis Cluster hashes keys with CRC-16/XMODEM. */
enum {
    CRC_POLYNOMIAL = 0x1021
};

static uint16_t crc_table[256];

static struct {
    char tag[16];
    int slot;
} buckets[BUCKET_COUNT];

static void fill_crc_table(void)
{
    for (unsigned byte = 0; byte < 256; byte++) {
        unsigned crc = byte << 8;
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc << 1) ^ (crc & 0x8000 ? CRC_POLYNOMIAL : 0);
        }
        crc_table[byte] = (uint16_t)crc;
    }
}

int slot_of(struct slice key)
{
    if (!crc_table[1]) {
        fill_crc_table();
    }
    uint16_t crc = 0;
    for (size_t i = 0; i < key.size; i++) {
        crc = (uint16_t)(crc << 8) ^ crc_table[(crc >> 8) ^ (unsigned char)key.bytes[i]];
    }
    return crc % SLOT_COUNT;
}

int bucket_of(struct slice name)
{
    return slot_of(name) % BUCKET_COUNT;
}

/* A bucket's tag is the first decimal number that hashes into its run of slots. */
static void find_tags(void)
{
    for (int number = 0, found = 0; found < BUCKET_COUNT; number++) {
        char digits[12];
        snprintf(digits, sizeof digits, "%d", number);
        int slot = slot_of(slice_of(digits));
        int bucket = slot / (SLOT_COUNT / BUCKET_COUNT);
        if (!buckets[bucket].tag[0]) {
            snprintf(buckets[bucket].tag, sizeof buckets[bucket].tag, "{%s}", digits);
            buckets[bucket].slot = slot;
            found++;
        }
    }
}

const char *bucket_tag(int bucket)
{
    if (!buckets[bucket].tag[0]) {
        find_tags();
    }
    return buckets[bucket].tag;
}

int bucket_slot(int bucket)
{
    bucket_tag(bucket);
    return buckets[bucket].slot;
}
