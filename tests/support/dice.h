/* Random choices that a seed repeats. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

struct dice {
    unsigned short state[3];
};

static inline struct dice dice_new(unsigned seed, unsigned stream)
{
    return (struct dice){
        {(unsigned short)stream, (unsigned short)seed, (unsigned short)(seed >> 16)}};
}

/* From 0 to sides - 1. */
static inline int dice_roll(struct dice *dice, int sides)
{
    return (int)(erand48(dice->state) * sides);
}

static inline bool dice_one_in(struct dice *dice, int sides)
{
    return dice_roll(dice, sides) == 0;
}
