// Subscriptions to the energy counters of Apple silicon, in the private library IOReport.
#pragma once

#include "sources/source.h"

enum ioreport_quantity {
    IOREPORT_CPU_J,
    IOREPORT_ANE_J,
    IOREPORT_DRAM_J,
    IOREPORT_GPU_J,
    IOREPORT_GPU_BUSY_TICKS,
    IOREPORT_GPU_ALL_TICKS,
    IOREPORT_QUANTITIES,
};

// Running totals, each summed over the chip's dies. NaN where there is none.
struct ioreport_sample {
    double totals[IOREPORT_QUANTITIES];
};

struct ioreport;

// Subscribes to the quantities from `first` to `last`. NULL if the machine has none of them.
struct ioreport *ioreport_open(struct discovery *discovery, enum ioreport_quantity first,
                               enum ioreport_quantity last);
struct ioreport_sample ioreport_read(const struct ioreport *report);
void ioreport_close(struct ioreport *report);
