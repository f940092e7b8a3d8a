// The parts of a Strix Point or Strix Halo, from the table gpu_metrics.
#pragma once

#include "devices/gpu_metrics.h"
#include "sources/linux/drm_cards.h"

struct gpu_metrics amd_apu_read(int fd);
// Adds what `metrics`, a reading of the card's table, has values for.
void amd_apu_add(struct discovery *discovery, const struct drm_card *card,
                 const struct gpu_metrics *metrics);
